// Sets annotations for itself and three threads, and then does what its first argument says.

#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <unspool/crash.hpp>

namespace {

std::atomic<int> ready_count;

void require(bool holds) {
  if (!holds) _exit(3);
}

void start_worker(const char* name, bool polls) {
  const int before = ready_count;
  std::thread([=] {
    require(unspool_annotate(UNSPOOL_SCOPE_THREAD, "request", name) == 0);
    const int poller = epoll_create1(0);
    ++ready_count;
    for (epoll_event event{};;) polls ? epoll_wait(poller, &event, 1, -1) : pause();
  }).detach();
  while (ready_count == before) usleep(100);
}

void fill_table() {
  for (int count = 0; count < 32; ++count)
    require(!unspool::annotate_thread(std::to_string(count), "filler"));
  require(unspool::annotate_thread("one more", "") == std::errc::no_space_on_device);
  unspool::clear_thread_annotation("7");
  require(!unspool::annotate_thread("one more", ""));
  require(unspool::annotate_thread("", "") == std::errc::invalid_argument);
  require(unspool::annotate(std::string(65, 'k'), "") == std::errc::invalid_argument);
}

/// Each value is one letter, as many times as its place in the alphabet says.
void start_changing() {
  std::thread([] {
    for (size_t round = 0;; ++round) {
      const std::string value(8 * (1 + round % 26), static_cast<char>('a' + round % 26));
      require(!unspool::annotate("changing", value) &&
              !unspool::annotate_thread("changing", value));
      for (int pause = 0; pause < 200; ++pause) asm volatile("");
    }
  }).detach();
}

}  // namespace

int main(int count, char** arguments) {
  const std::string mode = count > 1 ? arguments[1] : "";
  require(!unspool::annotate("release", "old") && !unspool::annotate("release", "7.1"));
  require(!unspool::annotate("gone", "soon") && !unspool::annotate("odd\n", "\033[2J\"\xff"));
  require(!unspool::annotate("long", std::string(1000, 'v')));
  require(unspool_annotate(UNSPOOL_SCOPE_PROCESS, "gone", nullptr) == 0);
  if (mode == "linked") require(!unspool::install_crash_handler());
  // The first worker gets the table that this thread leaves.
  std::thread(fill_table).join();
  start_worker("first", false);
  start_worker("second", false);
  start_worker("polling", true);
  require(!unspool::annotate_thread("stale", ""));
  unspool::clear_thread_annotations();
  require(!unspool::annotate_thread("request", "main"));

  if (mode == "fork" && fork() != 0) return wait(nullptr) > 0 ? 0 : 1;
  if (mode == "fork") start_worker("child's", false);
  if (mode == "change") start_changing();
  if (mode != "wait" && mode != "change") std::abort();
  std::puts("ready");
  std::fflush(stdout);
  pause();
}
