#pragma once

#include <string_view>

#include "base/address.hpp"

// Sets this process's annotations. Nothing here takes a lock or calls `malloc`. It is all
// thread-safe and signal-safe, but for the first `set_annotation` that a thread makes for itself.

namespace unspool::crash {

enum class AnnotationScope : uint8_t { process, thread };

/// A value that is too long is cut, and ends in "...". Returns 0, EINVAL for a
/// key that is empty or too long, ENOSPC if the table is full, or ENOMEM.
int set_annotation(AnnotationScope scope, std::string_view key, std::string_view value);
bool has_annotation(AnnotationScope scope, std::string_view key);

void clear_annotation(AnnotationScope scope, std::string_view key);
void clear_annotations(AnnotationScope scope);

/// The address of this module's `AnnotationRoot`.
Address own_annotation_root();

}  // namespace unspool::crash
