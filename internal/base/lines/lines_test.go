package lines

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSplit(t *testing.T) {
	for _, text := range []string{
		"a b\n\n#\né\n", "\ufeffa b\r\n\r\n #\r\n\té \t", "a b\r\r#\r\ufeffé\u00a0",
		"\xff\xfea\x00 \x00b\x00\n\x00\n\x00\n\x00\xe9\x00", "\xfe\xff\x00a\x00 \x00b\x00\n\x00\n\x00\n\x00\xe9",
		"\xff\xfea\x00 \x00b\x00\n\x00\n\x00\n\x00\xe9\x00\n",
	} {
		assert.Equal(t, []Line{{"a b", 1}, {"é", 4}}, Split([]byte(text)), "%q", text)
	}
}

func TestSplitKeepsBytesThatAreNotUTF8(t *testing.T) {
	for _, text := range []string{"caf\xe9", "\ufeffcaf\xe9"} {
		assert.Equal(t, []Line{{"caf\xe9", 1}}, Split([]byte(text)), "%q", text)
	}
}

func TestReadForStopsOnAnEndlessFile(t *testing.T) {
	_, err := ReadFor("/dev/zero", func(string, []byte) (any, error) { return 0, nil })
	assert.EqualError(t, err, "it is larger than 64 MiB")
}
