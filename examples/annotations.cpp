#include <iostream>
#include <string>
#include <unspool/annotations.hpp>

void handle(const std::string& request_id) {
  if (unspool::annotate_thread("request", request_id)) std::cerr << "not annotated\n";
  std::cout << "handling " << request_id << '\n';
  unspool::clear_thread_annotation("request");
}

int main() {
  if (unspool::annotate("release", "7.1")) return 1;
  handle("4713");
}
