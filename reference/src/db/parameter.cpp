#include "eleventh/db/parameter.h"

#include <boost/algorithm/hex.hpp>

#include "eleventh/db/errors.h"

namespace eleventh {

Parameter::Parameter(std::string_view text) : text_(text) {
  if (text.find('\0') != std::string_view::npos) throw DatabaseError("a text parameter holds a NUL", "", 400);
}

Parameter::Parameter(const Bytes& bytes) : text_("\\x" + boost::algorithm::hex(bytes.data)) {}

void Parameter::append_element(const Parameter& element) {
  std::string& array = *text_;
  if (array.size() > 1) array += ',';
  if (!element.text_) {
    array += "NULL";
    return;
  }
  array += '"';
  for (const char character : *element.text_) {
    if (character == '"' || character == '\\') array += '\\';
    array += character;
  }
  array += '"';
}

}  // namespace eleventh
