#include "base/counts.hpp"

namespace unspool {

constinit thread_local Counts counts [[gnu::tls_model("initial-exec")]]{};

}  // namespace unspool
