#include <unspool/common.h>

const char* unspool_version() { return UNSPOOL_VERSION_TEXT; }
