// The threads that the C library starts for timers, message queues, asynchronous I/O and name
// look-ups. It does not call `pthread_create` for them by name, and blocks every signal in most.

#include <aio.h>
#include <ucontext.h>

#include <cerrno>
#include <ctime>
#include <utility>

#include "base/bytes.hpp"
#include "crash/preload/sampling/timers.hpp"
#include "crash/preload/threads.hpp"
#include "crash/preload/wrapper.hpp"
#include "crash/signals.hpp"

namespace unspool::preload {
namespace {

using Callback = void (*)(sigval);

/// The program's callbacks. Each gets a function of ours for good, so that its argument can stay as
/// it is, and nothing has to be freed when a timer is deleted with a call on its way.
std::atomic<Callback> callbacks[64];

template <size_t index>
void adopt_and_call(sigval value) {
  adopt_this_thread();
  callbacks[index].load()(value);
}

constexpr auto stand_ins = []<size_t... indexes>(std::index_sequence<indexes...>) {
  return std::array<Callback, sizeof...(indexes)>{adopt_and_call<indexes>...};
}(std::make_index_sequence<std::size(callbacks)>());

void adopt_callback(sigevent& event) {
  if (event.sigev_notify != SIGEV_THREAD || event.sigev_notify_function == nullptr) return;
  Callback& callback = event.sigev_notify_function;
  for (size_t index = 0; index < stand_ins.size() && callback != stand_ins[index]; ++index) {
    Callback holder = nullptr;
    if (callbacks[index].compare_exchange_strong(holder, callback) || holder == callback) {
      callback = stand_ins[index];
      return;
    }
  }
}

/// A copy of an event, for a function that does not keep the pointer.
class AdoptedEvent {
 public:
  explicit AdoptedEvent(const sigevent* event) : is_given_(event != nullptr) {
    if (is_given_) adopt_callback(copy_ = *event);
  }

  sigevent* get() { return is_given_ ? &copy_ : nullptr; }

 private:
  bool is_given_;
  sigevent copy_{};
};

constexpr crash::Listener fault_unblocker{[](const siginfo_t& /*info*/, void* context) {
  crash::set_mask_in(context, crash::mask_in(context) & ~crash::needed_set());
}};

/// Workers stay for a second after their last job, so a busy program starts few.
bool may_start_worker() {
  constexpr unsigned most_in_a_second = 32;
  static constinit std::atomic<time_t> second{0};
  static constinit std::atomic<unsigned> count{0};
  if (const time_t now = time(nullptr); second.exchange(now) != now) count = 0;
  return count++ < most_in_a_second;
}

/// Runs a call in which glibc may start a worker thread. Just before that it sets a full mask, for
/// the worker to inherit. That mask lacks our private signal, so one that we have left pending
/// arrives at just that moment, and its handler takes the faults out of the mask.
int with_faults_open_in_worker(FunctionRef<int()> call) {
  if (!may_start_worker() || !crash::listen(fault_unblocker)) return after_new_thread(call());
  const crash::SignalSet mask = crash::block(crash::set_of(crash::private_signal));
  crash::notify(crash::this_thread_id(), fault_unblocker);
  const int result = call();
  crash::unblock(crash::set_of(crash::private_signal));
  crash::set_signal_mask(mask);
  return after_new_thread(result);
}

/// The event is read from the program's block when the job is done, so it is changed there.
int submit(aiocb* job, FunctionRef<int()> call) {
  if (job != nullptr) adopt_callback(job->aio_sigevent);
  return with_faults_open_in_worker(call);
}

}  // namespace

UNSPOOL_WRAPPER(int, timer_create, (clockid_t clock, sigevent* event, timer_t* timer),
                "GLIBC_2.2.5", "GLIBC_2.3.3") {
  return after_new_thread(next_timer_create.get()(clock, AdoptedEvent(event).get(), timer));
}

UNSPOOL_WRAPPER(int, mq_notify, (int queue, const sigevent* event)) {
  return after_new_thread(next_mq_notify.get()(queue, AdoptedEvent(event).get()));
}

UNSPOOL_WRAPPER(int, getaddrinfo_a, (int mode, void* names, int count, sigevent* event)) {
  UNSPOOL_REQUIRE(getaddrinfo_a);
  AdoptedEvent adopted(event);
  return with_faults_open_in_worker(
      [&] { return next_getaddrinfo_a.get()(mode, names, count, adopted.get()); });
}

UNSPOOL_WRAPPER(int, aio_read, (aiocb * job)) {
  return submit(job, [&] { return next_aio_read.get()(job); });
}
UNSPOOL_ALIAS(aio_read, aio_read64);

UNSPOOL_WRAPPER(int, aio_write, (aiocb * job)) {
  return submit(job, [&] { return next_aio_write.get()(job); });
}
UNSPOOL_ALIAS(aio_write, aio_write64);

UNSPOOL_WRAPPER(int, aio_fsync, (int operation, aiocb* job)) {
  return submit(job, [&] { return next_aio_fsync.get()(operation, job); });
}
UNSPOOL_ALIAS(aio_fsync, aio_fsync64);

UNSPOOL_WRAPPER(int, lio_listio, (int mode, aiocb* const* jobs, int count, sigevent* event),
                "GLIBC_2.2.5", "GLIBC_2.4") {
  for (int index = 0; index < count; ++index) {
    if (jobs[index] != nullptr) adopt_callback(jobs[index]->aio_sigevent);
  }
  AdoptedEvent adopted(mode == LIO_NOWAIT ? event : nullptr);
  const auto call = [&] { return next_lio_listio.get()(mode, jobs, count, adopted.get()); };
  // `setuid` in another thread needs the private signal, which must not stay blocked for long.
  return mode == LIO_NOWAIT ? with_faults_open_in_worker(call) : after_new_thread(call());
}
UNSPOOL_ALIAS(lio_listio, lio_listio64);

}  // namespace unspool::preload
