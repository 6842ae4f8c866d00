package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"memtrack/internal/model"
)

// A job is one run of a workload under a tool.
type job struct {
	tool     tool
	workload workload
	// directory is where it runs.
	directory       string
	command, client *exec.Cmd
	began           time.Time
}

func (b *bench) newJob(t tool, w workload) (*job, error) {
	directory, err := os.MkdirTemp(b.scratch, "run-")
	for name, text := range w.files {
		err = errors.Join(err, os.WriteFile(filepath.Join(directory, name), []byte(text), 0o644))
	}
	argv := slices.Concat(t.argv, w.argv)
	j := &job{tool: t, workload: w, directory: directory, command: exec.Command(argv[0], argv[1:]...)}
	j.command.Dir = directory
	j.command.Env = append(j.command.Environ(), "PYTHONMALLOC=malloc")
	if w.client != nil {
		j.client = exec.Command(w.client[0], w.client[1:]...)
		j.client.Dir, j.client.Stderr = directory, os.Stderr
	}
	return j, err
}

func (j *job) start() error {
	if j.client != nil {
		if err := j.client.Start(); err != nil {
			return err
		}
	}
	j.began = time.Now()
	err := j.command.Start()
	if err != nil {
		_ = j.endClient(err)
	}
	return err
}

func (j *job) pid() int { return j.command.Process.Pid }

// wait returns the times of a job that has started.
func (j *job) wait() (c cost, err error) {
	// Until it is reaped, the first process still shows its own CPU time, apart from its children's.
	for unix.Waitid(unix.P_PID, j.pid(), nil, unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR {
		continue
	}
	c.wall, c.firstCPU = time.Since(j.began).Seconds(), cpuSeconds(j.pid())
	if err := j.endClient(j.command.Wait()); err != nil {
		return c, err
	}
	c.cpu = (j.command.ProcessState.UserTime() + j.command.ProcessState.SystemTime()).Seconds()
	return c, nil
}

// endClient adds the client's failure to the workload's.
func (j *job) endClient(failure error) error {
	if j.client == nil {
		return failure
	}
	if failure != nil {
		_ = j.client.Process.Kill()
	}
	return errors.Join(failure, j.client.Wait())
}

func (j *job) report() (*model.Run, error) {
	file, err := os.Open(filepath.Join(j.directory, reportName))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return model.Read(file)
}

// checkReport fails if memtrack has left out some of the work, which would make it look cheap.
func (j *job) checkReport() error {
	if !j.tool.reports {
		return nil
	}
	run, err := j.report()
	if err != nil {
		return err
	}
	scanned := 0
	for i := range run.Processes {
		if run.Processes[i].Scanned {
			scanned++
		}
	}
	// A shell may end by _exit, so only its children are sure to be scanned.
	if wanted := max(1, j.workload.children); scanned < wanted || len(run.Errors) > 0 {
		return fmt.Errorf("it scanned %d of %d programs, with the errors %q", scanned, wanted, run.Errors)
	}
	return nil
}

func (j *job) remove() { _ = os.RemoveAll(j.directory) }
