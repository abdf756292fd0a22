package agentconf

import (
	"os"
	"path/filepath"
	"strings"
)

const (
	blanks        = " \t"
	byteOrderMark = "\uFEFF"
)

// A classicFile is the state of reading one file of this form:
//
//	@INCLUDE inputs.conf
//	[OUTPUT]
//	    Name klogtrace
type classicFile struct {
	*reader
	section   *Section
	inPlugins bool
	indent    string // of the first indented line, which binds all others
}

func (r *reader) readClassic(file string, namedAt Place) error {
	text, err := r.load(file, namedAt)
	if err != nil {
		return err
	}
	if strings.HasPrefix(text, byteOrderMark) {
		return Place{file, 1}.errorf("the file starts with a byte order mark, which Fluent Bit cannot read; save it as plain UTF-8")
	}
	f := &classicFile{reader: r}
	for i, line := range strings.Split(text, "\n") {
		if err := f.readLine(strings.TrimSuffix(line, "\r"), Place{file, i + 1}); err != nil {
			return err
		}
	}
	return nil
}

func (f *classicFile) readLine(line string, at Place) error {
	switch {
	case line == "" || line[0] == '#':
		return nil
	case line[0] == '@':
		return f.readCommand(line, at)
	case line[0] == '[':
		return f.readHeader(line, at)
	}
	return f.readSetting(line, at)
}

func (f *classicFile) readCommand(line string, at Place) error {
	command, argument, _ := strings.Cut(line, " ")
	switch strings.ToUpper(command) {
	case "@SET":
		name, value, _ := strings.Cut(argument, "=")
		f.variables[strings.TrimSpace(name)] = strings.TrimSpace(value)
	case "@INCLUDE":
		return f.include(argument, at)
	}
	return nil
}

// include looks for a plain name in the working directory and then beside the
// main file, and for a pattern only beside the main file.
func (f *classicFile) include(name string, at Place) error {
	besideMain := from(filepath.Dir(f.mainFile), name)
	if !strings.Contains(name, "*") {
		if _, err := os.Stat(name); err != nil {
			name = besideMain
		}
		return f.readClassic(name, at)
	}
	if files, _ := filepath.Glob(besideMain); files == nil { // only YAML lets that pass
		return at.errorf("no file matches %s", besideMain)
	}
	return readMatching(besideMain, at, f.readClassic)
}

func (f *classicFile) readHeader(line string, at Place) error {
	kind, _, closed := strings.Cut(line[1:], "]")
	if !closed {
		return at.errorf("the name of the section lacks its ]")
	}
	if strings.EqualFold(kind, "parser") || strings.EqualFold(kind, "multiline_parser") {
		return at.errorf("[%s] belongs in a file that Parsers_File names", kind)
	}
	f.section = f.newSection(kind, at)
	f.inPlugins = strings.EqualFold(kind, "plugins")
	return nil
}

func (f *classicFile) readSetting(line string, at Place) error {
	content := strings.TrimLeft(line, blanks)
	indent := line[:len(line)-len(content)]
	if f.indent == "" {
		f.indent = indent
	}
	switch {
	case indent == "":
		return at.errorf("indent this line; or, if the file is YAML, end its name with .yaml")
	case indent != f.indent && indent != f.indent+f.indent:
		return at.errorf("this line is indented by %q and the file's first by %q; make them the same", indent, f.indent)
	case content == "" || content[0] == '#':
		return nil
	case f.section == nil:
		return at.errorf("this line is in no section")
	}
	key, value, _ := strings.Cut(content, " ")
	if value == "" {
		return at.errorf("write a key, a space and a value; a tab does not part them")
	}
	if f.inPlugins && strings.EqualFold(key, "path") {
		return at.errorf("[PLUGINS] with Path works only in a file that Plugins_File names; move it there, or start Fluent Bit with -e")
	}
	f.section.Settings = append(f.section.Settings, Setting{
		Place: at, Key: strings.ToLower(strings.TrimSpace(key)), Value: strings.TrimSpace(value), Classic: true,
	})
	return nil
}
