// Setting an annotation, beside the map under a mutex that a program would otherwise keep.

#include <array>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <unspool/annotations.hpp>

#include "../capture/timing.hpp"

namespace {

class LockedMap {
 public:
  void set(std::string_view key, std::string_view value) {
    const std::scoped_lock lock(mutex_);
    const auto found = values_.find(key);
    (found != values_.end() ? found->second : values_[std::string(key)]) = value;
  }
  void clear(std::string_view key) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = values_.find(key); found != values_.end()) values_.erase(found);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::string, std::less<>> values_;
};

void require(std::error_code error) {
  if (error) std::abort();
}

template <class Work>
double time_of(const Work& work) {
  constexpr int calls = 200'000;
  const double start = now_ns();
  for (int call = 0; call < calls; ++call) work();
  return (now_ns() - start) / calls;
}

/// The two take turns, so that a noisy moment hits both alike.
template <class Ours, class Peer>
void compare(const char* work, const Ours& ours, const Peer& peer) {
  std::array<double, 21> our_times{};
  std::array<double, 21> peer_times{};
  for (size_t round = 0; round < our_times.size(); ++round) {
    our_times[round] = time_of(ours);
    peer_times[round] = time_of(peer);
  }
  std::printf("| %s | %.1f | %.1f | %.1f |\n", work, median(our_times), median(peer_times),
              median(peer_times) / median(our_times));
}

}  // namespace

int main() {
  // Until there has been a second thread, the C library's mutexes do less.
  std::thread([] {}).join();
  LockedMap map;
  for (const char* key : {"release", "zone", "customer"}) {
    require(unspool::annotate(key, "other"));
    require(unspool::annotate_thread(key, "other"));
    map.set(key, "other");
  }
  const std::string_view key = "request_id";
  const std::string id = "0b9d6c1e-52f7-4a83-9d10-7c3e5a64f2b8";
  const std::string longest(256, 'v');
  std::puts("| Work | unspool (ns) | A map under a mutex (ns) | Ratio |\n|---|--:|--:|--:|");
  compare(
      "Set a thread's request ID", [&] { require(unspool::annotate_thread(key, id)); },
      [&] { map.set(key, id); });
  compare(
      "The same for the process", [&] { require(unspool::annotate(key, id)); },
      [&] { map.set(key, id); });
  compare(
      "Set a thread's value of 256 bytes", [&] { require(unspool::annotate_thread(key, longest)); },
      [&] { map.set(key, longest); });
  compare(
      "Set a thread's request ID, and clear it",
      [&] {
        require(unspool::annotate_thread(key, id));
        unspool::clear_thread_annotation(key);
      },
      [&] {
        map.set(key, id);
        map.clear(key);
      });
}
