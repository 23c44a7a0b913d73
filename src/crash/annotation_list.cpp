#include "crash/annotation_list.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace unspool::crash {
namespace {

using process::AnnotationSlot;

void take_item(std::string_view& list, Writer& item) {
  for (; !list.empty() && !list.starts_with(','); list.remove_prefix(1)) {
    if (list.starts_with("\\,") || list.starts_with("\\\\")) list.remove_prefix(1);
    item.character(list.front());
  }
  list = drop_chars(list, 1);
}

}  // namespace

void write_list_item(Writer& out, std::string_view item) {
  for (const char letter : item)
    out.text(letter == ',' || letter == '\\' ? "\\" : "").character(letter);
}

Result<report::Annotations> parse_annotation_list(std::string_view list, Arena& arena,
                                                  RefuseItem refuse) {
  if (list.empty()) return report::Annotations();
  UNSPOOL_TRY(room, arena.array<report::Annotation>(process::AnnotationTable::slot_count));
  size_t count = 0;
  while (!list.empty()) {
    FixedString<longest_list_item> item;
    take_item(list, item);
    std::string_view rest = item.view();
    const std::string_view key = take_until(rest, '=');
    const auto place = std::ranges::find(room.first(count), key, &report::Annotation::key);
    const auto index = static_cast<size_t>(place - room.begin());
    if (key.size() > AnnotationSlot::max_key_size) {
      refuse(key, "its key is over 64 bytes");
    } else if (key.empty() || key == item.view()) {
      refuse(item.view(), "expected KEY=VALUE");
    } else if (index == room.size()) {
      refuse(key, "there are 32 annotations already");
    } else {
      FixedString<AnnotationSlot::max_value_size + 1> value;
      value.text(rest);
      value.mark_if_cut();
      UNSPOOL_TRY(kept_key, arena.copy(key));
      UNSPOOL_TRY(kept_value, arena.copy(value.view()));
      room[index] = {kept_key, kept_value};
      count = std::max(count, index + 1);
    }
  }
  return report::Annotations(room.first(count));
}

}  // namespace unspool::crash
