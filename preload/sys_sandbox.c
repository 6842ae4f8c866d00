#include "sys_sandbox.h"

bool mt_may_be_sandboxed, mt_has_own_filter;
