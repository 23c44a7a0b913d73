#include "tools/process_tree.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "base/text.hpp"
#include "process/tasks.hpp"

namespace unspool::tools {
namespace {

/// 0 if the process is gone.
int field_of(int id, std::string_view name) {
  process::Tasks tasks;
  return tasks.open(id) ? static_cast<int>(tasks.status_field(id, name).value_or(0)) : 0;
}

}  // namespace

int process_of(int id) {
  const int process = field_of(id, "Tgid");
  return process != 0 ? process : id;
}

std::vector<int> descendants_of(const std::vector<int>& processes) {
  // Not every kernel has /proc/PID/task/TID/children.
  std::set<std::pair<int, int>> parents_and_children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto id = static_cast<int>(parse_number(entry.path().filename().native(), 10));
    if (id != 0 && id != getpid()) parents_and_children.emplace(field_of(id, "PPid"), id);
  }
  std::vector<int> all = processes;
  std::set<int> seen(all.begin(), all.end());
  for (size_t index = 0; index < all.size(); ++index) {
    for (auto link = parents_and_children.lower_bound({all[index], 0});
         link != parents_and_children.end() && link->first == all[index]; ++link) {
      if (seen.insert(link->second).second) all.push_back(link->second);
    }
  }
  return {all.begin() + std::ssize(processes), all.end()};
}

bool is_in_tree(int process, int root) {
  // IDs may be reused meanwhile, and so lead in a circle.
  constexpr int deepest_tree = 1000;
  for (int depth = 0; process > 0 && process != root && depth < deepest_tree; ++depth)
    process = field_of(process, "PPid");
  return process == root;
}

void close_inherited_descriptors() {
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    const bool is_inherited = fcntl(descriptor, F_GETFD) == 0;
    if (is_inherited && descriptor != STDERR_FILENO) close(descriptor);
  }
}

}  // namespace unspool::tools
