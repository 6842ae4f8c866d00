package report

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"memtrack/internal/model"
	"memtrack/internal/report/words"
	"memtrack/internal/testenv/sample"
)

const schemaPath = "../../docs/report.schema.json"

func TestReportsFollowTheSchema(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	require.NoError(t, err)
	check := func(report string) error {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(report))
		require.NoError(t, err)
		return schema.Validate(value)
	}
	bare := sample.RunOf(model.Leaks, sample.Gating("1", 1, 1))
	bare.Processes[0].Argv, bare.UnmetBaseline = nil, []model.BaselineRef{{}}
	for _, run := range []*model.Run{sample.Rich(), sample.Sampled(), sample.Killed(), sample.Failed(), sample.RunOf(model.Clean), bare} {
		require.NoError(t, check(rendered(t, JSON, run, Options{})))
	}
	for good, bad := range map[string]string{`"definite"`: `"lost"`, `"0x1a40"`: `6720`, `"bytes": 96`: `"bytes": -1`, `"gating"`: `"gate"`} {
		require.Error(t, check(strings.Replace(rendered(t, JSON, sample.OneLeak(), Options{}), good, bad, 1)), bad)
	}
}

func TestALeakIsEncodedAsTheStandardEncoderWould(t *testing.T) {
	awkward := sample.Gating("1", 1, 1, sample.Hook("malloc"), model.Frame{Function: "##[x]\u202e\x7f\xff<é"})
	awkward.SuppressedBy = `"stack":[] "stack": []`
	leaks := slices.Concat(sample.Rich().Leaks, sample.Sampled().Leaks, []model.Leak{awkward, {Stack: []model.Frame{}}})
	for _, indent := range []string{"", words.Indent} {
		encoder := newLeakEncoder(indent+indent, indent)
		for _, leak := range slices.Concat(leaks, leaks) {
			want, err := words.AppendJSON(nil, &leak, indent+indent, indent)
			require.NoError(t, err)
			got, err := encoder.append(nil, &leak)
			require.NoError(t, err)
			require.Equal(t, string(want), string(got))
		}
	}
}

func TestSchemaDescribesEveryField(t *testing.T) {
	type node struct {
		Ref        string `json:"$ref"`
		Items      *node
		AnyOf      []*node
		Properties map[string]*node
		Defs       map[string]*node `json:"$defs"`
	}
	var schema node
	require.NoError(t, json.Unmarshal([]byte(contents(t, schemaPath)), &schema))
	var compare func(path string, kind reflect.Type, n *node)
	compare = func(path string, kind reflect.Type, n *node) {
		switch {
		case n.Ref != "":
			compare(path, kind, schema.Defs[strings.TrimPrefix(n.Ref, "#/$defs/")])
		case n.AnyOf != nil:
			compare(path, kind, n.AnyOf[0])
		case kind.Kind() == reflect.Pointer:
			compare(path, kind.Elem(), n)
		case kind.Kind() == reflect.Slice:
			require.NotNil(t, n.Items, path)
			compare(path, kind.Elem(), n.Items)
		case kind.Kind() == reflect.Struct:
			fields := map[string]reflect.Type{}
			for _, field := range reflect.VisibleFields(kind) {
				if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "-" && !field.Anonymous {
					fields[key] = field.Type
				}
			}
			if reflect.PointerTo(kind).Implements(reflect.TypeFor[json.Marshaler]()) {
				fields["blame"] = reflect.TypeFor[int]() // It is worked out as the value is written.
			}
			require.ElementsMatch(t, slices.Collect(maps.Keys(fields)), slices.Collect(maps.Keys(n.Properties)), "%s in %s", path, schemaPath)
			for key, field := range fields {
				compare(path+"."+key, field, n.Properties[key])
			}
		}
	}
	compare("run", reflect.TypeFor[model.Run](), &schema)
}

func TestJSONKinds(t *testing.T) {
	kinds := func(run *model.Run, show []model.Kind) (listed []model.Kind) {
		saved, err := model.Read(strings.NewReader(rendered(t, JSON, run, Options{Show: show})))
		require.NoError(t, err)
		for _, leak := range saved.Leaks {
			listed = append(listed, leak.Kind)
		}
		return listed
	}
	run := sample.RunOf(model.Leaks)
	for _, kind := range model.Kinds() {
		run.Leaks = append(run.Leaks, sample.Allowed(kind, "", sample.OneLeak().Leaks[0]))
	}
	require.Equal(t, []model.Kind{model.Definite, model.Indirect, model.Possible, model.Unfreed}, kinds(run, nil))
	require.Equal(t, []model.Kind{model.Reachable}, kinds(run, []model.Kind{model.Reachable}))
	run.Leaks[3].Gating = true
	require.Equal(t, model.Kinds(), kinds(run, nil))
}

func TestReadGivesBackWhatWasWritten(t *testing.T) {
	for _, run := range []*model.Run{sample.Rich(), sample.Explained(), sample.Sampled(), sample.Killed()} {
		saved, err := model.Read(strings.NewReader("\xef\xbb\xbf" + rendered(t, JSON, run, Options{})))
		require.NoError(t, err)
		require.Equal(t, run, saved)
	}
}

func TestReadRefusals(t *testing.T) {
	good := rendered(t, JSON, sample.OneLeak(), Options{})
	with := func(old, replacement string) string {
		require.Contains(t, good, old)
		return strings.Replace(good, old, replacement, 1)
	}
	for name, tc := range map[string]struct{ in, want string }{
		"empty":            {" \n", "empty"},
		"the text report":  {rendered(t, Text, sample.OneLeak(), Options{}), "not a memtrack JSON report"},
		"SARIF":            {rendered(t, SARIF, sample.OneLeak(), Options{}), "not a memtrack report"},
		"Code Quality":     {"[]", "not a memtrack report"},
		"null":             {"null", "not a memtrack report"},
		"cut short":        {good[:len(good)/2], "cut short"},
		"two reports":      {good + good, "collect merge"},
		"newer":            {`{"version": 2, "verdict": {}}`, "version 2, and this memtrack reads up to 1; upgrade"},
		"dangling process": {with(`"process": 1`, `"process": 7`), "leak 1 is in process 7, which is not listed"},
		"dangling parent":  {with(`"parent": null`, `"parent": 7`), "process 7, which is not listed"},
		"repeated id":      {with(`"processes": [`, `"processes": [{"id": 1},`), "two processes have the id 1"},
		"unknown verdict":  {with(`"verdict": "leaks"`, `"verdict": "fine"`), `unknown verdict "fine"`},
		"false pass":       {with(`"verdict": "leaks"`, `"verdict": "clean"`), "leak 1 fails the run"},
		"unknown kind":     {with(`"definite"`, `"lost"`), `unknown kind "lost"`},
		"unknown end":      {with(`"exit"`, `"gone"`), `unknown end "gone"`},
		"no leaks field":   {with(`"leaks": [`, `"other": [`), `"leaks" is missing`},
		"wrong type":       {with(`"bytes": 96`, `"bytes": "96"`), `"leaks.bytes" cannot be a JSON string`},
		"leaks in a map":   {with(`"leaks": [`, `"leaks": {"a": [1]}, "other": [`), `"leaks" cannot be a JSON object`},
		"leaks as a word":  {with(`"leaks": [`, `"leaks": "none", "other": [`), `"leaks" cannot be a JSON string`},
		"newer leaks":      {`{"leaks": [7], "version": 2, "verdict": {}}`, "version 2"},
		"no closing brace": {good[:len(good)-2], "cut short"},
		"a missing comma":  {with(`"leaks": [`, `"leaks": [{} `), "not a memtrack JSON report"},
		"bad address":      {with(`"0x1a40"`, `"1a40"`), `address "1a40"`},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := model.Read(strings.NewReader(tc.in))
			require.ErrorContains(t, err, tc.want)
			require.NotContains(t, err.Error(), "\n")
		})
	}
}

func FuzzWhatIsReadCanBeRendered(f *testing.F) {
	for _, run := range []*model.Run{sample.OneLeak(), sample.Sampled(), sample.Killed(), sample.Failed(), sample.Explained()} {
		f.Add(strings.Join(strings.Fields(rendered(f, JSON, run, Options{})), " "))
	}
	f.Fuzz(func(t *testing.T, saved string) {
		run, err := model.Read(strings.NewReader(saved))
		if err != nil {
			return
		}
		merged, err := model.Merge([]*model.Run{run, run})
		require.NoError(t, err)
		require.Len(t, merged.Processes, 2*len(run.Processes))
		for _, format := range verdictFormats() {
			rendered(t, format, merged, inSample)
		}
	})
}

func TestMerge(t *testing.T) {
	second := sample.ForkingSuite(1)
	second.Warnings = []string{"twice", "twice"}
	second.UnmetBaseline = append([]model.BaselineRef{{Fingerprint: "met by the first"}}, sample.Rich().UnmetBaseline...)
	second.UnusedSuppressions = []model.SuppressionRef{
		{Name: "old resolver", File: "/other/checkout/leaks.supp", Line: 14}, {Name: "old resolver", File: "leaks.supp", Line: 30},
	}
	first := sample.Rich()
	merged, err := model.Merge([]*model.Run{first, second})
	require.NoError(t, err)

	require.Equal(t, sample.Rich(), first)
	require.Equal(t, 1, *second.Processes[1].Parent)
	require.Nil(t, merged.Processes[2].Parent)
	require.Equal(t, []int{4, 3}, []int{merged.Processes[3].ID, *merged.Processes[3].Parent})
	require.Len(t, merged.Leaks, 8)
	require.Equal(t, "9f2c41d07be3a655", merged.Leaks[3].Fingerprint)
	require.Equal(t, 4, merged.Leaks[3].Process)
	require.Equal(t, []string{"twice"}, merged.Warnings)
	require.Equal(t, first.UnmetBaseline, merged.UnmetBaseline)
	require.Equal(t, first.UnusedSuppressions, merged.UnusedSuppressions)
	require.Contains(t, rendered(t, Text, merged, inSample), "(./mailq --selftest and 1 other run)")

	merged, err = model.Merge([]*model.Run{first, sample.OneLeak()})
	require.NoError(t, err)
	require.Empty(t, merged.UnmetBaseline)
	require.Empty(t, merged.UnusedSuppressions)
}

func TestMergeTakesTheGravestVerdict(t *testing.T) {
	order := []model.Verdict{model.Leaks, model.Error, model.Incomplete, model.Clean}
	for i, a := range order {
		for j, b := range order {
			merged, err := model.Merge([]*model.Run{sample.RunOf(a), sample.RunOf(b)})
			require.NoError(t, err)
			require.Equal(t, order[min(i, j)], merged.Verdict)
		}
	}
}

func TestMergeRefusals(t *testing.T) {
	_, err := model.Merge(nil)
	require.ErrorContains(t, err, "no reports")
	_, err = model.Merge([]*model.Run{sample.OneLeak(), sample.Sampled()})
	require.ErrorContains(t, err, "report 2 with --sample 524288")
}
