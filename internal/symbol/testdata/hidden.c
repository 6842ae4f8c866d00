struct hidden { long words[5]; };
__attribute__((used)) struct hidden one_hidden;
