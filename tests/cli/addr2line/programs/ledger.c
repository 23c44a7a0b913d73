/* Builds for any machine. The branches scatter the inlined calls over several ranges. */

#ifdef WITH_TLS
static __thread int calls;
#else
static int calls;
#endif
volatile int sink;
int audit(int amount);

static inline __attribute__((always_inline)) int tax(int amount) {
  if (__builtin_expect(amount > 3, 0)) sink = audit(amount);
  return amount + sink;
}

static inline __attribute__((always_inline)) int gross(int count) {
  int sum = 0;
  for (int index = 0; index < count; ++index) sum += tax(index);
  return sum;
}

int open_books(int count) {
  calls += count;
  return gross(count) + calls;
}

int close_books(int count) {
  if (sink) return audit(count) + 1;
  return tax(count) ^ gross(count + 1);
}
