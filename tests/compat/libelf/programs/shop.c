/* Something for tools to read and rewrite. It needs no headers, so it builds for any target. */
int getppid(void);

struct item {
  const char* name;
  long price;
};
struct item stock[] = {{"nut", 3}, {"bolt", 5}};
long sold[100];

__attribute__((noinline)) long total(const struct item* items, int count) {
  long sum = 0;
  for (int i = 0; i < count; ++i) sum += items[i].price + sold[i];
  return sum;
}

int main(void) { return getppid() < 0 || total(stock, 2) != 8; }
