#include "tools/logs/log_entries.hpp"

#include "tools/logs/log_forms.hpp"
#include "tools/logs/log_messages.hpp"

namespace unspool::tools {
namespace {

std::optional<LogEntry> read_message(std::string_view message) {
  for (const auto read :
       {read_kernel_message, read_coredump_message, read_glog_message, read_boost_message}) {
    if (std::optional<LogEntry> entry = read(message)) return entry;
  }
  return std::nullopt;
}

/// Such a frame also looks like a sanitizer's, but its offset counts differently.
bool is_glog_frame_with_module(const LogEntry& entry) {
  const auto* frame = std::get_if<GlogFrame>(&entry.content);
  return frame != nullptr && !frame->module.empty();
}

}  // namespace

std::vector<LogEntry> find_log_entries(std::string_view line) {
  std::vector<LogEntry> entries;
  const std::vector<LogFrame> frames = find_log_frames(line);
  auto next = frames.begin();
  const auto add_frames_up_to = [&](size_t end) {
    for (; next != frames.end() && next->end <= end; ++next) entries.push_back({*next, next->end});
  };
  for_each_message(line, [&](std::string_view message) {
    std::optional<LogEntry> entry = read_message(message);
    if (!entry) return;
    const auto start = static_cast<size_t>(message.data() - line.data());
    entry->end += start;
    add_frames_up_to(start);
    if (next != frames.end() && next->end <= entry->end) {
      if (next->end != entry->end || !is_glog_frame_with_module(*entry)) return;
      ++next;
    }
    entries.push_back(std::move(*entry));
  });
  add_frames_up_to(line.size());
  return entries;
}

}  // namespace unspool::tools
