package gather

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/klogtrace/klogtrace/internal/input/bundle"
)

// An installer is a way to set up a control plane. Its paths are below the root.
type installer struct {
	// sign exists on its machines.
	sign string
	// manifest is the API server's static pod. Without one, the flags may be in settings.
	manifest string
	settings []string
	// files are logs outside the pods', by the name of their program.
	files map[string]string
	units []string // of systemd
}

var installers = []installer{
	{sign: "etc/kubernetes/manifests", manifest: "etc/kubernetes/manifests/kube-apiserver.yaml", units: []string{"kubelet", "etcd"}}, // kubeadm
	{sign: "var/lib/rancher/rke2", manifest: "var/lib/rancher/rke2/agent/pod-manifests/kube-apiserver.yaml", units: []string{"rke2-server"},
		files: map[string]string{"kubelet": "var/lib/rancher/rke2/agent/logs/kubelet.log"}},
	{sign: "var/lib/rancher/k3s", settings: []string{"etc/rancher/k3s/config.yaml", "etc/systemd/system/k3s.service"}, units: []string{"k3s"},
		files: map[string]string{"k3s": "var/log/k3s.log"}}, // where there is no systemd
}

// A node is the machine that we run on.
type node struct {
	*Logs
	root fs.FS
	name string
}

// FromNode finds the logs on a machine of the control plane, given its root and its host name. Files are read where they lie.
func FromNode(ctx context.Context, opts Options, root fs.FS, hostName string) *Logs {
	n := &node{Logs: &Logs{opts: opts}, root: root, name: hostName}
	n.addPods()
	isControlPlane := len(n.Files) > 0
	for _, by := range installers {
		if _, err := fs.Stat(root, by.sign); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		isControlPlane = isControlPlane || by.manifest == "" || n.read(by.manifest) != nil
		if isControlPlane {
			n.addOwnLogs(ctx, &by)
		}
	}
	if len(n.Files) == 0 {
		n.Failed++
		n.miss("%s has no log of a control plane of kubeadm, RKE2 or k3s that this user can read; run this with sudo on a machine of the control plane, or name the files", n.name)
	}
	n.sort()
	return n.Logs
}

// check reports whether there was no error. What does not exist is not missed.
func (n *node) check(name string, err error) bool {
	if errors.Is(err, fs.ErrPermission) {
		n.miss("/%s cannot be read by this user; run this with sudo", name)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.miss("/%s cannot be read: %v", name, err)
	}
	return err == nil
}

func (n *node) read(name string) []byte {
	content, err := fs.ReadFile(n.root, name)
	n.check(name, err)
	return content
}

func (n *node) list(folder string) (names []string) {
	entries, err := fs.ReadDir(n.root, folder)
	n.check(folder, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func (n *node) modified(name string) time.Time {
	info, err := fs.Stat(n.root, name)
	if !n.check(name, err) {
		return time.Time{}
	}
	return info.ModTime()
}

// addFile reports whether the file exists, and was written to in the time that is wanted.
func (n *node) addFile(file, name string) bool {
	if !n.modified(file).After(n.opts.Since) {
		return false
	}
	opened, err := n.root.Open(file)
	if !n.check(file, err) {
		return false
	}
	_ = opened.Close()
	n.add("", n.name+"/"+name, func() (io.ReadCloser, error) { return n.root.Open(file) })
	return true
}

const podLogs = "var/log/pods"

var (
	folderOfPod = regexp.MustCompile(`^kube-system_(` + strings.Join(programs, "|") + `)-([^_]+)_`)
	// The number counts the container's restarts, and the date is that of a rotation: 3.log.20261225-211400.gz.
	fileOfContainer = regexp.MustCompile(`^(\d+)\.log(?:\.([\d-]+))?(?:\.gz)?$`)
)

// addPods numbers the files of each program as logrotate would, over all its pods and restarts.
func (n *node) addPods() {
	folders := slices.DeleteFunc(n.list(podLogs), func(name string) bool { return !folderOfPod.MatchString(name) })
	slices.SortStableFunc(folders, func(a, b string) int { return n.modified(podLogs + "/" + b).Compare(n.modified(podLogs + "/" + a)) })
	counts := make(map[string]int)
	for _, folder := range folders {
		found := folderOfPod.FindStringSubmatch(folder)
		program := found[1]
		files := slices.DeleteFunc(n.list(path.Join(podLogs, folder, program)), func(name string) bool { return !fileOfContainer.MatchString(name) })
		if len(files) > 0 && len(n.Files) == 0 {
			n.name = found[2]
		}
		slices.SortFunc(files, newerFirst)
		for _, file := range files {
			if n.addFile(path.Join(podLogs, folder, program, file), strings.TrimSuffix(fmt.Sprintf("%s.log.%d", program, counts[program]), ".0")) {
				counts[program]++
			}
		}
	}
}

func newerFirst(a, b string) int {
	const afterEveryDate = "now"
	ofA, ofB := fileOfContainer.FindStringSubmatch(a), fileOfContainer.FindStringSubmatch(b)
	restartsA, _ := strconv.Atoi(ofA[1]) // they are digits
	restartsB, _ := strconv.Atoi(ofB[1])
	return cmp.Or(restartsB-restartsA, strings.Compare(cmp.Or(ofB[2], afterEveryDate), cmp.Or(ofA[2], afterEveryDate)))
}

// addOwnLogs adds all that is no container's log.
func (n *node) addOwnLogs(ctx context.Context, by *installer) {
	if file := strings.TrimPrefix(n.auditPath(by), "/"); file != "" {
		folder := path.Dir(file)
		if _, err := fs.Stat(n.root, file); errors.Is(err, fs.ErrNotExist) {
			n.miss("the API server's audit log is not at /%s", file)
		}
		for own, name := range auditFiles(path.Base(file), n.list(folder), n.opts.sinceOrLastHour()) {
			n.addFile(path.Join(folder, own), name)
		}
	}
	inFiles := make(map[string]bool)
	for program, file := range by.files {
		inFiles[program] = n.addFile(file, program+".log")
	}
	_, noJournal := exec.LookPath("journalctl")
	for _, unit := range by.units {
		name := unit + ".log"
		isGathered := inFiles[unit] || slices.ContainsFunc(n.Files, func(f *bundle.File) bool { return path.Base(f.Name) == name })
		if noJournal == nil && !isGathered {
			n.fetch("", n.name+"/"+name, func(out io.Writer) error {
				since := fmt.Sprint("--since=@", n.opts.sinceOrLastHour().Unix())
				return n.run(ctx, out, "journalctl", "--unit="+unit, since, "--output=short-iso-precise", "--all", "--quiet", "--no-pager")
			})
		}
	}
}

func (n *node) auditPath(by *installer) string {
	for _, name := range by.settings {
		if found := auditFlag.FindSubmatch(n.read(name)); found != nil && path.IsAbs(string(found[1])) {
			return path.Clean(string(found[1]))
		}
	}
	if by.manifest == "" {
		return ""
	}
	var server pod
	if !n.check(by.manifest, yaml.Unmarshal(n.read(by.manifest), &server)) {
		return ""
	}
	file, _ := server.auditPath()
	return file
}
