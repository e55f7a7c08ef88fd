#include "eleventh/db/parameter.h"

#include <boost/algorithm/hex.hpp>

#include "eleventh/db/errors.h"

namespace eleventh {

Parameter::Parameter(std::string_view text) : value_(text) {
  if (text.contains('\0')) throw DatabaseError("a text parameter holds a NUL", "", 400);
}

void Parameter::append_element(const Parameter& element) {
  std::string& array = *value_;
  if (array.size() > 1) array += ',';
  if (!element.value_) {
    array += "NULL";
    return;
  }
  array += '"';
  const std::string& text =
      element.is_bytea_ ? "\\x" + boost::algorithm::hex(*element.value_) : *element.value_;
  for (const char character : text) {
    if (character == '"' || character == '\\') array += '\\';
    array += character;
  }
  array += '"';
}

}  // namespace eleventh
