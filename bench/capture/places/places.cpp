// places [NAME [API]]: lists the places where a stack can be, or prints a tab-separated row for
// one, for all three APIs or for the one given.

#include "place.hpp"

namespace {

std::vector<Place> all_places() {
  std::vector<Place> places;
  for (const auto& group :
       {thread_places(), fiber_places(), code_places(), generated_code_places()}) {
    places.insert(places.end(), group.begin(), group.end());
  }
  return places;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<Place> places = all_places();
  if (argc == 1) {
    for (const Place& place : places) std::puts(place.name);
    return 0;
  }
  const auto place = std::ranges::find(places, std::string_view(argv[1]), &Place::name);
  const std::string_view only_api = argc > 2 ? argv[2] : "";
  if (place == places.end() || (argc > 2 && std::ranges::count(api_names, only_api) == 0)) {
    std::fprintf(stderr, "no such place or API\n");
    return 2;
  }
  if (place->prepare != nullptr && !place->prepare()) {
    std::printf("%s\tnot available\n", place->name);
    return 0;
  }
  Pairings pairings = load_pairings(*place->drop_ins);
  for (size_t api = 0; api < pairings.size(); ++api) {
    if (!only_api.empty() && only_api != api_names[api]) pairings[api] = {};
  }
  enter_contenders(pairings);
  place->measure();
  print_result(place->name);
}
