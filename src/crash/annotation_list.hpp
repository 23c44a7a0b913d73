#pragma once

#include "base/arena.hpp"
#include "base/function_ref.hpp"
#include "base/writer.hpp"
#include "process/annotation_tables.hpp"
#include "report/annotation.hpp"

// The form in which the environment carries annotations: "KEY=VALUE,KEY=VALUE", with a backslash
// before a comma or a backslash that is part of either. Thread-safe and signal-safe.

namespace unspool::crash {

/// So much of an item is enough to tell that its key or its value is too long.
inline constexpr size_t longest_list_item = sizeof(process::AnnotationSlot) + 8;

/// Writes one "KEY=VALUE" in that form.
void write_list_item(Writer& out, std::string_view item);

/// Takes an item that is left out, and the reason.
using RefuseItem = FunctionRef<void(std::string_view item, std::string_view reason)>;

/// Reads a list into `arena`, within the limits of a process's annotations. Of two items with one
/// key the later counts.
Result<report::Annotations> parse_annotation_list(std::string_view list, Arena& arena,
                                                  RefuseItem refuse);

}  // namespace unspool::crash
