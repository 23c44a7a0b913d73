// Pairs of functions with the same code, which a linker folds. OTHER_UNIT picks a second unit.
#include "cases.h"

void store_far();
void call_far_namesake();

#ifdef OTHER_UNIT

APART static void namesake() {
  stop_here();
  after = 11;
}

APART void call_far_namesake() {
  namesake();
  after = 12;
}

APART void store_far() {
  stop_here();
  after = 1;
}

#else

APART static void namesake() { after = 11 + (stop_here(), 0); }

APART void store_price() {
  stop_here();
  after = 1;
}

APART void store_count() {
  stop_here();
  after = 1;
}

APART static void local_price() {
  stop_here();
  after = 2;
}

APART static void local_count() {
  stop_here();
  after = 2;
}

APART void outer_price() {
  local_price();
  after = 3;
}

APART void outer_count() {
  local_count();
  after = 3;
}

APART void jump_price() {
  after = 4;
  store_price();
}

APART void jump_count() {
  after = 4;
  store_count();
}

__attribute__((always_inline)) inline void inlined_price() {
  stop_here();
  after = 5;
}

APART void host_price() {
  inlined_price();
  after = 6;
}

__attribute__((always_inline)) inline void inlined_count() {
  stop_here();
  after = 5;
}

APART void host_count() {
  inlined_count();
  after = 6;
}

template <class Number>
APART void put() {
  stop_here();
  after = 3 + sizeof(Number);
}

template <class Number>
APART static void put_locally() {
  stop_here();
  after = 13 + sizeof(Number);
}

extern "C" APART void plain_price() {
  stop_here();
  after = 8;
}

extern "C" APART void plain_count() {
  stop_here();
  after = 8;
}

extern "C" APART void original() {
  stop_here();
  after = 9;
}
extern "C" void other_name() __attribute__((alias("original")));

struct Cart {
  APART Cart();
};

APART Cart::Cart() {
  stop_here();
  after = 10;
}

static void (*volatile pointer)();

#define CASE(name, call)      \
  static void case_##name() { \
    call;                     \
    after = __LINE__;         \
  }
CASE(price, store_price())
CASE(count, store_count())
CASE(far, store_far())
CASE(namesake, namesake())
CASE(far_namesake, call_far_namesake())
CASE(outer_price, outer_price())
CASE(outer_count, outer_count())
CASE(jump_price, jump_price())
CASE(jump_count, jump_count())
CASE(host_price, host_price())
CASE(host_count, host_count())
CASE(int, put<int>())
CASE(float, put<float>())
CASE(local_int, put_locally<int>())
CASE(local_float, put_locally<float>())
CASE(plain, plain_price())
CASE(pointer, (pointer = plain_count, pointer()))
CASE(outer_pointer, (pointer = outer_count, pointer()))
CASE(alias, (pointer = other_name, pointer()))
CASE(constructor, Cart())

int main() {
  static void (*const cases[])() = {
      case_price,       case_count,       case_far,           case_namesake,   case_far_namesake,
      case_outer_price, case_outer_count, case_jump_price,    case_jump_count, case_host_price,
      case_host_count,  case_int,         case_float,         case_local_int,  case_local_float,
      case_plain,       case_pointer,     case_outer_pointer, case_alias,      case_constructor,
      nullptr};
  return run_cases(cases);
}

#endif
