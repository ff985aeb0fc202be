package hoststate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"orchd/engine/state"
	"orchd/modules/host"
	"orchd/modules/kubeadm/layout"
	"orchd/states/internal/kit"
)

func fileManagedKind(m machines) kit.Kind {
	return kit.Kind{
		Name:   "file.managed",
		Doc:    "Gives a file its content, mode and owner, in one step.",
		Scope:  state.Targeted,
		Traits: state.Login | state.Disrupts,
		New:    func() state.State { return &fileManaged{machines: m} },
	}
}

type fileManaged struct {
	Path     string       `yaml:"path" arg:"required" doc:"The absolute path. Missing folders are created, and a link is followed."`
	Content  *string      `yaml:"content" doc:"The content."`
	Source   *string      `yaml:"source" arg:"file" doc:"A file on the admin node that holds the content."`
	Template *string      `yaml:"template" arg:"template" doc:"A text file on the admin node that holds the content, with its ${{ }} evaluated."`
	Mode     *fs.FileMode `yaml:"mode" doc:"The mode, in octal. By default it stays, and is 0644 for a new file."`
	Owner    string       `yaml:"owner" doc:"USER or USER:GROUP. By default it stays."`

	machines machines
}

var ownerPattern = regexp.MustCompile(`^\w[\w.@$-]*(:\w[\w.@$-]*)?$`)

func (f *fileManaged) Validate() error {
	switch {
	case f.Content != nil && f.Source != nil:
		return errors.New("give content or source, not both")
	case f.Template != nil && cmp.Or(f.Content, f.Source) != nil:
		return errors.New("template cannot stand beside content or source")
	case cmp.Or(f.Content, f.Source, f.Template) == nil:
		return errors.New(`give content or source, or a template; content: "" makes an empty file`)
	case f.Owner != "" && !ownerPattern.MatchString(f.Owner):
		return fmt.Errorf("owner %q is neither USER nor USER:GROUP", f.Owner)
	case strings.HasSuffix(f.Path, "/"):
		return fmt.Errorf("path %q names a folder", f.Path)
	}
	return validatePath(f.Path)
}

func validatePath(name string) error {
	if !path.IsAbs(name) || strings.ContainsRune(name, 0) {
		return fmt.Errorf("path %q is not an absolute path", name)
	}
	return nil
}

func (f *fileManaged) file() host.File {
	file := host.File{Path: f.Path, Content: *cmp.Or(f.Content, f.Source, f.Template), Owner: f.Owner}
	if f.Mode != nil {
		file.Mode = fmt.Sprintf("%o", uint32(*f.Mode))
	}
	return file
}

func (f *fileManaged) Check(ctx context.Context, call *state.Call) (state.Verdict, error) {
	differences, err := f.file().Differences(ctx, f.machines.connect(call.Host))
	if err != nil {
		return state.Verdict{}, err
	}
	if len(differences) == 0 {
		return kit.Satisfied(f.Path + " is up to date")
	}
	return state.Verdict{Note: fmt.Sprintf("would write %s (%s)", f.Path, strings.Join(differences, ", "))}, nil
}

func (f *fileManaged) Apply(ctx context.Context, call *state.Call) (state.Outcome, error) {
	if err := f.file().Write(ctx, keeper(call).File(f.machines.connect(call.Host))); err != nil {
		return state.Outcome{}, err
	}
	return state.Outcome{Changed: true, Note: "wrote " + f.Path}, nil
}

func (f *fileManaged) StepTraits() state.Traits {
	return kit.TraitIf(layout.Overlaps(f.Path, layout.ManifestDir), state.RestartsControlPlane|state.ChangesStaticPods)
}
