// Stacks that run through unusual modules or unusual frames.

#include <pthread.h>

#include <string>

#include "place.hpp"
#include "through_libc.hpp"

namespace {

const LinkSet& links_in(const std::string& plugin) {
  const std::string path = PLUGIN_FOLDER "/libcapture_" + plugin + ".so";
  return *static_cast<const LinkSet*>(load_symbol(path.c_str(), "plugin_links"));
}

void in_plugin(const char* plugin) { measure_on_this_stack(same_stack(links_in(plugin))); }

void through_all_plugins() {
  std::vector<Link> stack(chain_depth + 1, {trace_here});
  for (size_t index = 0; index < chain_depth; ++index) {
    stack[index] = links_in("plugin_" + std::to_string(index % PLUGIN_COUNT + 1)).links[index];
  }
  hold_contest(1, [&](size_t) { descend(stack.data()); });
}

/// A quarter of the frames are realigned, in an order that no branch predictor can learn.
void with_mixed_frames() {
  std::vector<Link> links(even_links.links, even_links.links + even_links.count);
  for (size_t index = 0; index < links.size(); index += 4)
    links[index] = realigned_links.links[index];
  measure_on_this_stack(varied_stacks({links.data(), links.size()}));
}

void through_libc() {
  const Workload workload = same_stack();
  hold_contest(1, [&](size_t) { descend_through_qsort(workload.stack(0)); });
}

#ifdef __x86_64__
/// The largest of these frames takes 640 KB, which is too much for the main thread.
void with_all_frame_sizes() {
  const auto measure = [](void*) -> void* {
    measure_on_this_stack(varied_stacks(all_sizes_links));
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size_t{32} << 20);
  pthread_t thread;
  if (pthread_create(&thread, &attributes, measure, nullptr) != 0) std::exit(1);
  pthread_join(thread, nullptr);
}
#endif

}  // namespace

std::vector<Place> code_places() {
  return {
      {"a plugin", [] { in_plugin("plugin_1"); }},
      {"a plugin without a build ID", [] { in_plugin("without_build_id"); }},
      {"32 plugins in one stack", through_all_plugins},
      {"no unwind tables, frame pointers", [] { in_plugin("frame_pointers_only"); }},
      {"no unwind tables, frame pointers, varied",
       [] { measure_on_this_stack(varied_stacks(links_in("frame_pointers_only"))); }},
      {"realigned frames", [] { measure_on_this_stack(same_stack(realigned_links)); }},
      {"realigned frames, varied", [] { measure_on_this_stack(varied_stacks(realigned_links)); }},
      {"realigned and other frames, varied", with_mixed_frames},
#ifdef __x86_64__
      {"no unwind tables, no frame pointers", [] { in_plugin("without_tables"); }},
      {"40,000 frame sizes, varied", with_all_frame_sizes},
#endif
      {"through qsort", through_libc},
      {"no _dl_find_object, through qsort", through_libc, &drop_ins_without_find_object},
      {"no _dl_find_object, a plugin", [] { in_plugin("plugin_1"); },
       &drop_ins_without_find_object},
  };
}
