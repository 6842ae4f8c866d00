#include "sys_sandbox.h"

bool mt_may_be_sandboxed;
