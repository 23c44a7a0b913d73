// A service with one fault for each word that it may be given. One that hangs prints "ready" once
// its threads sleep, and waits if WAIT is set; otherwise a watchdog aborts it.

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>

#define APART __attribute__((noinline))

namespace shop {

enum class Region { europe, asia };

struct Account {
  long id;
  long balance;
};

struct Session {
  Account* account;
};

struct Bank {
  long total = 0;
  struct Branch {
    long cash = 0;
    std::mutex till;
  };
  std::array<Branch, 4> branches;
};

Bank bank;
Session session;
std::mutex accounts_mutex;
std::mutex ledger_mutex;
std::mutex audit_mutex;
std::mutex shelves[2][3];
std::timed_mutex patient_mutex;
std::shared_mutex catalog_lock;
std::condition_variable orders_ready;
std::atomic<int> arrived;
volatile long sink;

APART void charge(long order_id, Region region, Account* account) {
  account->balance = order_id + static_cast<long>(region);
}

APART void handle(long request_id, Account* account) {
  charge(request_id + 1000, static_cast<Region>(request_id & 1), account);
  sink = request_id;
}

APART long balance_of(const Session* user) { return user->account->balance; }

APART int parse_price(const std::string& text) {
  if (sink == 0) throw std::runtime_error("no price in " + text);
  return 0;
}

/// Prints "NAME=ID" for the tests.
void introduce(const char* name) {
  std::printf("%s=%ld\n", name, syscall(SYS_gettid));
  std::fflush(stdout);
}

template <class Work>
pthread_t spawn(const char* name, Work work) {
  std::thread thread([name, work] {
    introduce(name);
    work();
  });
  const pthread_t handle = thread.native_handle();
  thread.detach();
  return handle;
}

/// Spins, so that no thread sleeps before it has come to its end.
void meet(int count) {
  for (++arrived; arrived < count;) sched_yield();
}

template <class First, class Second>
APART void transfer(First& first, Second& second, int parties) {
  const std::scoped_lock outer(first);
  meet(parties);
  const std::scoped_lock inner(second);
}

template <class First, class Second>
void start_transfer(const char* name, First& first, Second& second, int parties = 2) {
  spawn(name, [&first, &second, parties] { transfer(first, second, parties); });
}

template <class Lock>
void hold(Lock& lock) {
  spawn("holder", [&lock] {
    const std::scoped_lock held(lock);
    ++arrived;
    std::this_thread::sleep_for(std::chrono::hours(1));
  });
  while (arrived == 0) sched_yield();
}

template <class Lock>
void queue_for(const char* name, Lock& lock) {
  spawn(name, [&lock] { const std::scoped_lock held(lock); });
}

APART void read_orders(int descriptor, long reader_id) {
  char byte = 0;
  sink = read(descriptor, &byte, 1);
  sink = reader_id + descriptor;
}

void start_reader(const char* name, int descriptor, long id) {
  spawn(name, [descriptor, id] { read_orders(descriptor, id); });
}

void wait_on_sockets() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int client = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* address = reinterpret_cast<sockaddr*>(&place);
  socklen_t size = sizeof place;
  if (bind(listener, address, size) != 0 || listen(listener, 1) != 0 ||
      getsockname(listener, address, &size) != 0 || connect(client, address, size) != 0 ||
      accept(listener, nullptr, nullptr) < 0) {
    std::exit(1);
  }
  std::printf("port=%d\n", ntohs(place.sin_port));
  spawn("acceptor", [listener] { sink = accept(listener, nullptr, nullptr); });
  spawn("poller", [client] {
    pollfd wanted{client, POLLIN, 0};
    sink = poll(&wanted, 1, 1'000'000);
  });
}

/// Takes two locks, in an order that all threads keep.
[[noreturn]] void move_cash(size_t own) {
  for (size_t round = own;; ++round) {
    const std::scoped_lock first(bank.branches[round % 3].till);
    const std::scoped_lock second(bank.branches[round % 3 + 1].till);
    if (round % 64 == 0) sched_yield();
  }
}

/// Two futexes of the program's own, with words around them that a deadlock of mutexes would have.
void imitate_deadlock() {
  alignas(8) static int words[2][10];
  for (const int own : {0, 1}) {
    spawn(own == 0 ? "a" : "b", [own] {
      words[own][0] = 2;
      words[own][3] = 1;
      words[1 - own][2] = static_cast<int>(syscall(SYS_gettid));
      syscall(SYS_futex, words[own], FUTEX_WAIT_PRIVATE, 2, nullptr);
    });
  }
}

/// A barrier for processes, whose waiter expects its count of arrivals to be a thread's ID.
void imitate_join() {
  static pthread_barrier_t barrier;
  pthread_barrierattr_t kind;
  pthread_barrierattr_init(&kind);
  pthread_barrierattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&barrier, &kind, 2);
  const pid_t arrivals[] = {getpid(), getpid()};
  std::memcpy(&barrier, arrivals, sizeof arrivals);
  spawn("a", [] { pthread_barrier_wait(&barrier); });
}

struct KindOfMutex {
  KindOfMutex(int type, int robustness, int protocol) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_settype(&kind, type);
    pthread_mutexattr_setrobust(&kind, robustness);
    pthread_mutexattr_setprotocol(&kind, protocol);
    pthread_mutex_init(&mutex, &kind);
  }
  void lock() { pthread_mutex_lock(&mutex); }
  void unlock() { pthread_mutex_unlock(&mutex); }

  pthread_mutex_t mutex{};
};

struct Patiently {
  static void lock() { sink = patient_mutex.try_lock_for(std::chrono::hours(1)) ? 1 : 0; }
  static void unlock() {}
};

struct ForReading {
  static void lock() { catalog_lock.lock_shared(); }
  static void unlock() {}
};

bool do_others_sleep() {
  int awake = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string status;
    std::getline(std::ifstream(task.path() / "stat"), status);
    if (status.find(") S ") == std::string::npos) ++awake;
  }
  return awake == 1;
}

[[noreturn]] void hang() {
  std::thread([] {
    for (int looks = 0; looks < 5; looks = do_others_sleep() ? looks + 1 : 0) usleep(4000);
    std::puts("ready");
    std::fflush(stdout);
    if (std::getenv("WAIT") == nullptr) syscall(SYS_tgkill, getpid(), getpid(), SIGABRT);
    for (;;) pause();
  }).join();
  std::exit(1);
}

const std::map<std::string, void (*)()> faults = {
    {"null", [] { handle(4713 + sink, reinterpret_cast<Account*>(sink)); }},
    {"freed",
     [] {
       // As an allocator that poisons what is freed leaves it.
       std::memset(&session, 0x78, sizeof session);
       asm volatile("" : : "r"(&session) : "memory");
       sink = balance_of(&session);
     }},
    {"future",
     [] { sink = std::async(std::launch::async, [] { return parse_price("twelve"); }).get(); }},
    {"throw", [] { sink = parse_price("twelve"); }},
    {"two",
     [] {
       start_transfer("a", accounts_mutex, ledger_mutex);
       start_transfer("b", ledger_mutex, accounts_mutex);
       while (arrived < 2) sched_yield();
       queue_for("bystander", accounts_mutex);
     }},
    {"three",
     [] {
       start_transfer("a", accounts_mutex, ledger_mutex, 3);
       start_transfer("b", ledger_mutex, audit_mutex, 3);
       start_transfer("c", audit_mutex, accounts_mutex, 3);
     }},
    {"slow",
     [] {
       hold(ledger_mutex);
       queue_for("a", ledger_mutex);
       queue_for("b", ledger_mutex);
     }},
    {"apart",
     [] {
       for (Bank::Branch& branch : bank.branches) branch.till.lock();
       queue_for("a", bank.branches[1].till);
       queue_for("b", bank.branches[2].till);
     }},
    {"read",
     [] {
       unlink("orders.fifo");
       mkfifo("orders.fifo", 0600);
       start_reader("a", dup2(open("orders.fifo", O_RDWR), 50), 9001);
     }},
    {"readers",
     [] {
       for (int id = 0; id < 3; ++id) {
         int ends[2];
         if (pipe(ends) == 0) start_reader("reader", dup2(ends[0], 50 + id), 700 + id);
       }
     }},
    {"sockets", wait_on_sockets},
    {"ended",
     [] {
       std::thread([] {
         introduce("holder");
         ledger_mutex.lock();
       }).join();
       queue_for("a", ledger_mutex);
     }},
    {"self", [] { start_transfer("a", ledger_mutex, ledger_mutex, 1); }},
    {"join",
     [] {
       introduce("main");
       ledger_mutex.lock();
       std::thread worker([] {
         introduce("a");
         ledger_mutex.lock();
       });
       std::thread(hang).detach();
       worker.join();
     }},
    {"local",
     [] {
       std::mutex first_on_stack;
       static auto* const on_heap = new std::mutex;
       start_transfer("a", first_on_stack, *on_heap);
       start_transfer("b", *on_heap, first_on_stack);
       hang();
     }},
    {"rwlock",
     [] {
       static ForReading reading;
       start_transfer("a", catalog_lock, ledger_mutex);
       start_transfer("b", ledger_mutex, reading);
       while (arrived < 2) sched_yield();
       queue_for("writer", catalog_lock);
     }},
    {"shared",
     [] {
       catalog_lock.lock_shared();
       queue_for("writer", catalog_lock);
     }},
    {"kinds",
     [] {
       static KindOfMutex recursive(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED, 0);
       static KindOfMutex robust(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_ROBUST, 0);
       static KindOfMutex inheriting(0, PTHREAD_MUTEX_STALLED, PTHREAD_PRIO_INHERIT);
       start_transfer("a", recursive, robust, 3);
       start_transfer("b", robust, inheriting, 3);
       start_transfer("c", inheriting, recursive, 3);
     }},
    {"timed",
     [] {
       static Patiently patiently;
       start_transfer("a", patient_mutex, ledger_mutex);
       start_transfer("b", ledger_mutex, patiently);
     }},
    {"condition",
     [] {
       spawn("a", [] {
         std::unique_lock lock(ledger_mutex);
         orders_ready.wait(lock, [] { return false; });
       });
     }},
    {"grid",
     [] {
       start_transfer("a", shelves[1][2], shelves[0][1]);
       start_transfer("b", shelves[0][1], shelves[1][2]);
     }},
    {"barrier", imitate_join},
    {"forked",
     [] {
       hold(ledger_mutex);
       if (const pid_t child = fork(); child != 0) {
         std::printf("child=%d\n", child);
         return;
       }
       prctl(PR_SET_PDEATHSIG, SIGKILL);
       prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
       ledger_mutex.lock();
     }},
    {"mapped",
     [] {
       void* page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
       auto* lock = new (page) KindOfMutex(0, PTHREAD_MUTEX_ROBUST, 0);
       start_transfer("a", *lock, *lock, 1);
     }},
    {"imitation", imitate_deadlock},
    {"busy",
     [] {
       for (size_t own = 0; own < 8; ++own) spawn("worker", [own] { move_cash(own); });
       std::puts("ready");
       std::fflush(stdout);
       for (;;) pause();
     }},
};

}  // namespace shop

int main(int /*count*/, char** words) {
  shop::faults.at(words[1])();
  shop::hang();
}
