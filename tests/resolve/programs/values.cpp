// Optimized functions with arguments of every kind, which all lead to `stop_here`. That prints
// "ready" and waits if WAIT is set, and else crashes.

#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#if defined(__clang__)
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif

enum class Region : uint8_t { europe, asia = 200 };
enum Level { low = -2, high = 7 };

struct Point {
  int x;
  long y;
};

struct Named {
  short number;
};

struct Order : Named {
  Region region;
  unsigned flags : 3;
  int change : 5;
  Point place;
  const char* note;
};

volatile long sink;
volatile double real_sink;
volatile float share_sink;
int table[8];
int* volatile nowhere;

/// Hides a value from the compiler.
template <class T>
T opaque(T value) {
  asm volatile("" : "+m"(value));
  return value;
}

/// Keeps a variable in a register up to here.
#define KEEP(variable) asm volatile("" : : "r"(variable))

/// Leaves no register that a call may overwrite as it was.
APART void churn() {
  char text[64];
  sink = std::snprintf(text, sizeof text, "%f %ld %ld %ld %ld", real_sink, sink, 1L, 2L, 3L);
}

APART void stop_here(double rate, float share, int count) {
  if (nowhere != nullptr) return;
  if (sink == -1) {
    std::puts("ready");
    std::fflush(stdout);
    for (;;) pause();
  }
  *nowhere = count;
  real_sink = rate;
  share_sink = share;
}

/// Its arguments are dead by the time of its call, and so only its caller can tell them.
APART void passed_on(long entry, double price) {
  sink = entry;
  real_sink = price;
  churn();
  if (std::getenv("WAIT") != nullptr) sink = -1;
  stop_here(opaque(0.1), opaque(2.5F), opaque(3));
  sink = 0;
}

/// Nothing can tell its argument.
APART void lost(long gone) {
  sink = gone;
  churn();
  passed_on(4713, 19.75);
  sink = 0;
}

/// It comes back to its start by a jump, with another argument than its caller's.
APART void bounced(long left);
void (*volatile bounce)(long) = bounced;
APART void bounced(long left) {
  sink = left;
  if (left > 0) return bounce(left - 1);
  churn();
  lost(opaque(77L));
  sink = 0;
}

__attribute__((always_inline)) inline void inlined(int constant, long computed) {
  bounced(2);
  sink = constant;
  sink = computed - 1;
}

APART void in_pieces(Point point, long base) {
  inlined(42, base + 1);
  KEEP(point.x);
  KEEP(point.y);
}

APART void with_text(const char* secret, const std::string& name, std::string_view view,
                     const Order* order) {
  std::string_view copy = view;
  std::string small = opaque("short");
  std::string large(opaque(300), 'x');
  char buffer[16] = "tab\there\033";
  int numbers[3] = {1, 2, 3};
  const long total = opaque(99L);
  asm volatile(""
               :
               : "r"(&view), "r"(&copy), "r"(&total), "r"(&small), "r"(&large), "r"(buffer),
                 "r"(numbers)
               : "memory");
  in_pieces({opaque(5), opaque(-6L)}, opaque(1000L));
  sink = secret[0] + name[0] + order->number;
}

APART void on_stack(long a, long b, long c, long d, long e, long f, long g, long h, long ninth,
                    long double wide) {
  const Order order{{12}, Region::asia, 5, -3, {1, 2}, "rush"};
  with_text(opaque("hunter2"), opaque("a \"quoted\" name that is long"), opaque("view"), &order);
  sink = a + b + c + d + e + f + g + h;
  sink = ninth;
  real_sink = static_cast<double>(wide);
}

APART void pointers(int* item, void (*function)(), const void* null, Level level) {
  on_stack(1, 2, 3, 4, 5, 6, 7, 8, opaque(909L), opaque(1.25L));
  sink = *item + level + (null != nullptr ? 1 : 0);
  function();
}

APART void scalars(int negative, uint64_t largest, bool flag, char letter, Region region,
                   double real) {
  pointers(opaque(&table[2]), opaque(&churn), opaque<void*>(nullptr), opaque(low));
  sink = negative;
  sink = static_cast<long>(largest);
  real_sink = real;
  KEEP(flag);
  KEEP(letter);
  KEEP(region);
}

APART void jumping(long first) {
  scalars(opaque(-17), opaque(UINT64_MAX), opaque(true), opaque('q'), opaque(Region::asia),
          static_cast<double>(first) / 4);
}

int main() {
  jumping(10);
  sink = 0;
}
