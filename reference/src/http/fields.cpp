#include "eleventh/http/fields.h"

#include "http/text.h"

namespace eleventh {

void detail::refuse_field(std::string_view name, std::string_view problem) {
  throw InputError("'" + std::string(name) + "' " + std::string(problem));
}

void detail::check_text(std::string_view name, std::string_view text) {
  if (text.contains('\0')) refuse_field(name, "holds a NUL");
  if (as_utf8(std::string(text)) != text) refuse_field(name, "is not UTF-8");
}

Fields::Fields(std::string_view encoded) {
  while (!encoded.empty()) {
    std::string_view pair = detail::take_until(encoded, '&');
    if (pair.empty()) continue;
    std::string name = detail::percent_decode(detail::take_until(pair, '='), true);
    add(std::move(name), detail::percent_decode(pair, true));
  }
}

void Fields::add(std::string name, std::string value) {
  if (fields_.size() == kMost) throw InputError("there are more than " + std::to_string(kMost) + " fields");
  fields_.emplace_back(std::move(name), std::move(value));
}

std::vector<std::string_view> Fields::values(std::string_view name) const {
  std::vector<std::string_view> found;
  for (const auto& [known, value] : fields_) {
    if (known == name) found.emplace_back(value);
  }
  return found;
}

}  // namespace eleventh
