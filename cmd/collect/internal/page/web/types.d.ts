/** The page's JSON. ../document.go writes it, and explains the fields. */
declare namespace Data {
  type Tone = "bad" | "warn" | "good";
  type Measure = "peak" | "allocated" | "temporary" | "leaked" | "live";
  type Unit = "bytes" | "blocks";
  type Amounts = Record<Unit, number[]>;
  type Usage = Partial<Record<Measure | "ownPeak", Amounts>>;

  interface Document {
    sampled: boolean;
    errors?: string[];
    warnings?: string[];
    notes?: string[];
    leaks?: Block;
    findings?: Section[];
    sections?: Section[];
    processes?: Process[];
    first: number;
    stacks: Stacks;
  }
  interface Process {
    command: string;
    name?: string;
    parent?: number;
    facts: string;
    row?: Cell[];
    totals: { name: string; value: string; note?: string; tone?: Tone }[];
    profile: Profile;
    sections?: Section[];
  }
  interface Profile {
    notes?: string[];
    sites: Sites;
    spaces: string[];
    actors?: string[];
    timeline?: Chart;
    sizes?: Amounts;
  }
  interface Sites {
    call: number[];
    culprit: number[];
    space: number[];
    actor: number[];
    growth: number[];
    amounts: Usage;
    before?: Usage;
  }
  interface Stacks {
    functions: Callee[];
    frames: Frame[];
    callFrame: number[];
    callerDistance: number[];
  }
  interface Callee {
    name: string;
    full?: string;
    module?: string;
    file?: string;
    role: "own" | "library" | "allocator" | "note";
  }
  interface Frame {
    function: number;
    place?: string;
    brief?: string;
    inlined?: boolean;
    source?: string;
    stale?: boolean;
  }
  interface Section {
    title: string;
    blocks: Block[];
  }
  interface Block {
    title?: string;
    note?: string;
    findings?: Finding[];
    table?: Table;
    chart?: Chart;
    layout?: Layout;
  }
  interface Finding {
    title: string;
    tone?: Tone;
    id?: string;
    tags?: string[];
    whose?: string;
    processes?: number[];
    details?: string[];
    traces: Trace[];
    held?: Block;
    chain?: { title: string; links: string[] };
  }
  interface Trace {
    heading?: string;
    loss?: boolean;
    stack: Stack;
    notes?: string[];
    command?: string;
  }
  interface Stack {
    call: number;
    culprit: number;
    rows: StackRow[];
    folded?: boolean;
  }
  interface StackRow {
    frame: number;
    note?: string;
  }
  interface Table {
    columns: string[];
    rows: { cells: Cell[]; stack?: Stack }[];
  }
  interface Cell {
    text: string;
    value?: number;
    share?: number;
  }
  interface Chart {
    axis: "seconds" | "iterations";
    x: number[];
    series: Series[];
    peak?: { x: number; y: number };
  }
  interface Series {
    name: string;
    style: "heap" | "highest" | "resident";
    y: number[];
  }
  interface Layout {
    lineSize: number;
    lines: { offset: number; share: string; pieces: Piece[] }[];
  }
  interface Piece {
    name: string;
    detail: string;
    start: number;
    size: number;
    heat: number;
  }
}

/** What the page uses of ../d3/bundle.js. */
declare namespace d3 {
  interface Placed<T> {
    data: T;
  }
  interface Tooltip<T> {
    (): void;
    show(event: MouseEvent, frame: Placed<T>): void;
    hide(): void;
  }
  interface FlameGraph<T> {
    (selection: Selection<T>): void;
    cellHeight(pixels: number): this;
    inverted(rootOnTop: boolean): this;
    onClick(handle: (frame: Placed<T>) => void): this;
    resetHeightOnZoom(reset: boolean): this;
    tooltip(tooltip: Tooltip<T>): this;
    transitionDuration(milliseconds: number): this;
    width(pixels: number): this;
  }
  interface Selection<T> {
    call(chart: FlameGraph<T>): this;
    datum(root: T): this;
    each(visit: (this: SVGGElement, frame: Placed<T>) => void): this;
    selectAll(selector: string): this;
  }
  function flamegraph<T>(): FlameGraph<T>;
  function select<T>(element: Element): Selection<T>;
}
