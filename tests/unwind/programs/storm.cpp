// storm SECONDS PLUGIN OTHER_PLUGIN: samples, ten thousand times a second each, threads that
// allocate, throw, load and unload plugins, fork, start and end, and make and free fibers, with and
// without an alternate stack. Each sample must reach the frame that the thread has announced, and
// the same addresses must come from the handler's own frame, from its context and from libgcc.
// Memory must not grow after the first third of the run.

#include <dlfcn.h>
#include <sys/wait.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <fstream>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "fiber.h"
extern "C" {
#include "frame_kinds.h"
}

namespace {

/// An emulator takes longer over a signal than the usual interval, and grows by itself.
#ifdef EMULATED
constexpr bool is_emulated = true;
#else
constexpr bool is_emulated = false;
#endif

/// On AArch64 it follows the wrong tables of the loader's resolver.
#ifdef __x86_64__
constexpr bool libgcc_is_an_oracle = true;
#else
constexpr bool libgcc_is_an_oracle = false;
#endif

std::atomic<bool> running{true};
std::atomic<uint64_t> samples{0};
std::atomic<uint64_t> guessed_samples{0};
std::atomic<uint64_t> excused_samples{0};
std::atomic<uint64_t> samples_on_fibers{0};
std::atomic<uint64_t> samples_on_alternate_stacks{0};
thread_local volatile uintptr_t landmark = 0;
thread_local volatile bool is_on_fiber = false;
thread_local volatile bool is_throwing = false;

/// Just before it jumps to a handler, libgcc overwrites the registers that its own frame has saved,
/// the return address among them. Its tables then mislead every unwinder, itself included.
bool may_be_installing_handler(const trace& interrupted) {
  dl_find_object libgcc;
  CHECK(_dl_find_object(reinterpret_cast<void*>(_Unwind_RaiseException), &libgcc) == 0);
  const auto is_in_libgcc = [&](size_t index) {
    const auto* address = reinterpret_cast<const void*>(interrupted.addresses[index]);
    return index < interrupted.count && address >= libgcc.dlfo_map_start &&
           address < libgcc.dlfo_map_end;
  };
  // It copies some of them with memcpy.
  return is_throwing && (is_in_libgcc(0) || is_in_libgcc(1));
}

void take_sample(int /*signal*/, siginfo_t* /*info*/, void* context) {
  trace whole, interrupted, libgccs;
  CAPTURE(&whole);
  capture_context(&interrupted, context);
  // In the middle of a switch of stacks, it is enough that the walks have returned.
  if (landmark == 0) return;
  ++samples;
  if (is_on_fiber) ++samples_on_fibers;
  if (static_cast<ucontext_t*>(context)->uc_stack.ss_size != 0) ++samples_on_alternate_stacks;
  const auto require = [&](bool condition, const char* what) {
    if (condition) return;
    unspool_print(STDERR_FILENO, whole.addresses, whole.count, &whole.walk);
    fail(__FILE__, __LINE__, what);
  };
  require(std::equal(whole.addresses + 2, whole.addresses + whole.count, interrupted.addresses,
                     interrupted.addresses + interrupted.count),
          "the context gives the same trace");

  if (whole.walk.stop != UNSPOOL_STOP_END_OF_STACK || !holds(&whole, landmark)) {
    require(may_be_installing_handler(interrupted), "the trace is whole");
    ++excused_samples;
    return;
  }
  if (whole.walk.guessed != 0) ++guessed_samples;
  if (!libgcc_is_an_oracle) return;
  libgccs.count = 0;
  _Unwind_Backtrace(add_libgcc_frame, &libgccs);
  require(std::equal(whole.addresses + 1, whole.addresses + whole.count - whole.walk.guessed,
                     libgccs.addresses + 1, libgccs.addresses + libgccs.count),
          "libgcc gives the frames that are not guessed");
}

/// Signals the calling thread for as long as it lives.
class Sampler {
 public:
  Sampler() {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = SIGPROF;
    event._sigev_un._tid = gettid();
    const itimerspec interval{{0, is_emulated ? 2'000'000 : 100'000}, {0, 1'000}};
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0);
    timer_settime(timer_, 0, &interval, nullptr);
  }
  ~Sampler() { timer_delete(timer_); }

 private:
  timer_t timer_{};
};

void check_own_frames(const shadow_stack* shadow) {
  trace own;
  for (int round = 0; round < 3; ++round) {
    CAPTURE(&own);
    CHECK(own.walk.stop == UNSPOOL_STOP_END_OF_STACK && holds(&own, landmark));
    for (size_t index = 0; index < shadow->count; ++index) {
      CHECK(own.addresses[2 + index] == shadow->addresses[shadow->count - 1 - index]);
    }
  }
}

void allocate() {
  std::vector<std::string> strings;
  for (size_t size = 1; size < 300'000; size *= 3) strings.emplace_back(size, 'x');
  kinds_run(check_own_frames);
}

void throw_and_catch() {
  try {
    is_throwing = true;
    throw std::runtime_error("in a storm");
  } catch (const std::exception&) {
    is_throwing = false;
    kinds_run(check_own_frames);
  }
}

void use_plugin(const char* path) {
  void* plugin = dlopen(path, RTLD_LAZY);
  CHECK(plugin != nullptr);
  reinterpret_cast<decltype(&kinds_run)>(dlsym(plugin, "kinds_run"))(check_own_frames);
  dlclose(plugin);
}

void fork_child() {
  const pid_t child = fork();
  if (child == 0) {
    kinds_run(check_own_frames);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

[[gnu::noinline]] void sampled(const std::function<void()>& work) {
  landmark = RETURN_ADDRESS();
  {
    const Sampler sampler;
    work();
  }
  landmark = 0;
}

void start_thread() {
  std::thread([] {
    sampled([] {
      for (int round = 0; round < 4; ++round) kinds_run(check_own_frames);
    });
  }).join();
}

/// Fresh memory for a stack, which is unmapped afterwards so that others can take its place.
class Stack {
 public:
  explicit Stack(size_t size) : start(map_stack(size)), size(size) {}
  ~Stack() { munmap(start - granule, size + 2 * granule); }

  char* const start;
  const size_t size;
};

[[gnu::noinline]] void work_on_fiber(void* work) {
  is_on_fiber = true;
  landmark = RETURN_ADDRESS();
  (*static_cast<std::function<void()>*>(work))();
  landmark = 0;
  is_on_fiber = false;
}

/// Each fiber has another size than the last. The smallest has room for `kinds_run`.
void run_on_new_fiber(std::function<void()> work) {
  thread_local size_t made = 0;
  const Stack stack((12 + made++ % 5) * granule);
  fiber running_fiber;
  make_fiber(&running_fiber, stack.start, stack.size, work_on_fiber, &work);
  const uintptr_t threads_landmark = landmark;
  landmark = 0;
  resume_fiber(&running_fiber);
  landmark = threads_landmark;
}

void run_with_alternate_stack(const std::function<void()>& work) {
  const Stack stack(granule);
  use_alternate_stack(stack.start, stack.size);
  work();
  const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
  CHECK(sigaltstack(&none, nullptr) == 0);
}

long resident_kib() {
  long total = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> total >> resident;
  return resident * (sysconf(_SC_PAGESIZE) / 1024);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 4);
  const std::chrono::duration<double> third(std::stod(argv[1]) / 3);
  // libgcc sets itself up on first use, which it cannot do in a handler that interrupts that.
  check_against_libgcc();
  handle(SIGPROF, take_sample, SA_ONSTACK);
  const std::function<void()> activities[] = {
      allocate,
      throw_and_catch,
      fork_child,
      start_thread,
      [&] { use_plugin(argv[2]); },
      [&] { use_plugin(argv[3]); },
      [] {
        run_on_new_fiber(allocate);
        run_on_new_fiber(throw_and_catch);
      },
      [&] { run_on_new_fiber([&] { use_plugin(argv[2]); }); }};
  std::vector<std::jthread> threads;
  for (const auto& activity : activities) {
    threads.emplace_back(sampled, [&] {
      while (running) {
        activity();
        run_with_alternate_stack(activity);
      }
    });
  }
  std::this_thread::sleep_for(third);
  const long early = resident_kib();
  std::this_thread::sleep_for(2 * third);
  const long late = resident_kib();
  running = false;
  threads.clear();

  printf("%lu samples, %lu guessed, %lu lost at the end of a throw; %ld KiB, then %ld KiB\n",
         samples.load(), guessed_samples.load(), excused_samples.load(), early, late);
  printf("%lu on fibers, %lu on alternate stacks\n", samples_on_fibers.load(),
         samples_on_alternate_stacks.load());
  fflush(stdout);
  CHECK(samples_on_fibers > 0 && samples_on_alternate_stacks > 0);
  CHECK(samples > 1000 && excused_samples < samples / 100);
  CHECK(is_emulated || late < early + 4096);
}
