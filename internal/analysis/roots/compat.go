package roots

import "memtrack/internal/platform/libc"

// Library returns p.Libc, for which nil stands for glibc.
func (p *Process) Library() libc.Library {
	if p.Libc == nil {
		return libc.Glibc
	}
	return p.Libc
}
