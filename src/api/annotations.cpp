#include "crash/annotations.hpp"

#include <unspool/annotations.h>

#include <cerrno>
#include <cstring>

using namespace unspool;

namespace {

crash::AnnotationScope scope_of(unspool_scope scope) {
  return scope == UNSPOOL_SCOPE_THREAD ? crash::AnnotationScope::thread
                                       : crash::AnnotationScope::process;
}

int annotate(unspool_scope scope, std::string_view key, const char* value, size_t value_size) {
  if (value != nullptr) return crash::set_annotation(scope_of(scope), key, {value, value_size});
  crash::clear_annotation(scope_of(scope), key);
  return 0;
}

}  // namespace

int unspool_annotate(unspool_scope scope, const char* key, const char* value) {
  if (key == nullptr) return EINVAL;
  return annotate(scope, key, value, value != nullptr ? std::strlen(value) : 0);
}

int unspool_annotate_sized(unspool_scope scope, const char* key, size_t key_size, const char* value,
                           size_t value_size) {
  return key != nullptr ? annotate(scope, {key, key_size}, value, value_size) : EINVAL;
}

void unspool_clear_annotations(unspool_scope scope) { crash::clear_annotations(scope_of(scope)); }
