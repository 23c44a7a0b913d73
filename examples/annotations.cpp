#include <iostream>
#include <string>
#include <unspool/annotations.hpp>

void handle(const std::string& request_id) {
  unspool::annotate_thread("request", request_id);
  std::cout << "handling " << request_id << '\n';
  unspool::clear_thread_annotation("request");
}

int main() {
  unspool::annotate("release", "7.1");
  handle("4713");
}
