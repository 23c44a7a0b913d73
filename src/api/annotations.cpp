#include "crash/annotations.hpp"

#include <unspool/annotations.h>

#include <cerrno>

using namespace unspool;

namespace {

crash::AnnotationScope scope_of(unspool_scope scope) {
  return scope == UNSPOOL_SCOPE_THREAD ? crash::AnnotationScope::thread
                                       : crash::AnnotationScope::process;
}

}  // namespace

int unspool_annotate(unspool_scope scope, const char* key, const char* value, size_t value_size) {
  if (key == nullptr || (value == nullptr && value_size != 0)) return EINVAL;
  return crash::set_annotation(scope_of(scope), key, {value, value_size}).error().code;
}

void unspool_clear_annotation(unspool_scope scope, const char* key) {
  if (key == nullptr) return crash::clear_annotations(scope_of(scope));
  crash::clear_annotation(scope_of(scope), key);
}
