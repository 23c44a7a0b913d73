#pragma once

#include <vector>

namespace unspool::tools {

/// The process that a thread belongs to; `id` itself if /proc does not say.
int process_of(int id);

/// The children of these processes, and theirs in turn, as /proc has them now. Each comes before
/// its own children. The calling process and the given ones are left out.
std::vector<int> descendants_of(const std::vector<int>& processes);

/// Whether a process is `root`, or one of its descendants.
bool is_in_tree(int process, int root);

/// Closes the descriptors that this process was started with, all but standard error.
void close_inherited_descriptors();

}  // namespace unspool::tools
