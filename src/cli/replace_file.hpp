#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/writer.hpp"

namespace unspool::cli {

/// Gives the file at `path`, or at the end of its links, the joined `parts` as its contents.
/// Others see the old file or the new one. If there is none, it is made. Throws `Failure`, and then
/// nothing has changed.
void replace_file(const std::string& path, std::initializer_list<std::string_view> parts);

/// The same with what `write` writes.
void replace_file(const std::string& path, const std::function<void(Writer&)>& write);

}  // namespace unspool::cli
