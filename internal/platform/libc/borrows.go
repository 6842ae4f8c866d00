package libc

import "strings"

// OnlyBorrows reports whether a function of the C library is known neither to keep nor to free its arguments.
func OnlyBorrows(name string) bool {
	name = strings.TrimSuffix(strings.TrimPrefix(name, "__"), "_chk")
	switch name {
	case "malloc", "calloc", "_Znwm", "_Znam", "errno_location", "perror",
		"memset", "memcpy", "memmove", "mempcpy", "memcmp", "memchr", "bcmp", "bzero", "stpcpy", "stpncpy",
		"strcpy", "strncpy", "strcat", "strncat", "strlen", "strnlen", "strdup", "strndup", "strerror",
		"strcmp", "strncmp", "strcasecmp", "strncasecmp", "strchr", "strrchr", "strstr", "strspn", "strcspn",
		"strtol", "strtoul", "strtoll", "strtoull", "strtod", "atoi", "atol", "atof",
		"read", "pread", "recv", "write", "fread", "fwrite", "fgets", "fputs", "puts", "fputc", "putchar",
		"open", "close", "fopen", "ferror", "feof", "access", "stat", "unlink", "getenv", "system":
		return true
	}
	return strings.HasSuffix(name, "printf") || strings.HasSuffix(name, "scanf")
}
