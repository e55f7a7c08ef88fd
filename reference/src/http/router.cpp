#include "http/router.h"

#include <set>
#include <stdexcept>

#include "eleventh/lifecycle/status_error.h"
#include "http/text.h"

namespace eleventh::detail {
namespace {

using Kind = RoutePattern::Kind;

constexpr size_t kMaxSegments = 64;  // Bounds the recursion of a match.

// Removes "/segment" from the front of `path`, and returns the segment.
std::string_view take_segment(std::string_view& path) {
  const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
  path.remove_prefix(segment.size() + 1);
  return segment;
}

RoutePattern::Segment parse_segment(std::string_view text) {
  if (text == "*") return {Kind::wildcard, "*"};
  if (text.starts_with('{') && text.ends_with('}')) {
    const bool wildcard = text.ends_with("...}");
    const std::string_view name = text.substr(1, text.size() - (wildcard ? 5 : 2));
    if (name.empty() || !is_made_of(name, "_-")) throw std::invalid_argument("a variable needs a plain name");
    return {wildcard ? Kind::wildcard : Kind::variable, std::string(name)};
  }
  if (text.starts_with(':')) throw std::invalid_argument("write a variable as {name}");
  if (text.find_first_of("{}*") != std::string_view::npos) {
    throw std::invalid_argument("a variable or wildcard must be a whole segment");
  }
  if (text.find_first_of("?#") != std::string_view::npos)
    throw std::invalid_argument("it cannot hold a query");
  const std::string normal = normalize_path("/" + std::string(text));
  if (normal == "/" && !text.empty()) throw std::invalid_argument("it cannot hold . or ..");
  return {Kind::literal, normal.substr(1)};
}

}  // namespace

RoutePattern::RoutePattern(std::string pattern) : text(std::move(pattern)) {
  try {
    if (!text.starts_with('/')) throw std::invalid_argument("it must start with /");
    std::set<std::string> names;
    for (std::string_view rest = text; !rest.empty();) {
      const Segment& segment = segments.emplace_back(parse_segment(take_segment(rest)));
      if (segment.kind == Kind::wildcard && !rest.empty())
        throw std::invalid_argument("a wildcard must be last");
      if (segment.kind != Kind::literal && !names.insert(segment.text).second) {
        throw std::invalid_argument("it names a variable twice");
      }
      if (segments.size() > kMaxSegments) throw std::invalid_argument("it has more than 64 segments");
    }
  } catch (const std::exception& cause) {
    throw std::invalid_argument("bad route '" + text + "': " + cause.what());
  }
}

std::optional<std::string_view> RoutePattern::extract(std::string_view name, std::string_view path) const {
  for (const Segment& segment : segments) {
    const std::string_view value = segment.kind == Kind::wildcard ? path.substr(1) : take_segment(path);
    if (segment.kind != Kind::literal && segment.text == name) return value;
  }
  return std::nullopt;
}

void Router::add(std::string_view method, std::string pattern, const Route* route) {
  if (!is_token(method)) throw std::invalid_argument("'" + std::string(method) + "' is not a method");
  Endpoint endpoint{std::string(method), RoutePattern(std::move(pattern)), route};
  Node* node = &root_;
  for (const RoutePattern::Segment& segment : endpoint.pattern.segments) {
    std::unique_ptr<Node>& child = segment.kind == Kind::literal    ? node->literals[segment.text]
                                   : segment.kind == Kind::variable ? node->variable
                                                                    : node->wildcard;
    if (!child) child = std::make_unique<Node>();
    node = child.get();
  }
  for (const Endpoint& other : node->endpoints) {
    if (other.method == method) {
      throw std::invalid_argument(other.method + " " + endpoint.pattern.text + " is taken by " +
                                  other.pattern.text);
    }
  }
  node->endpoints.push_back(std::move(endpoint));
}

template <class Pick>
const Endpoint* Router::visit(const Node& node, std::string_view path, const Pick& pick) {
  if (path.empty()) return pick(node);
  const std::string_view segment = take_segment(path);
  const Endpoint* found = nullptr;
  if (const auto literal = node.literals.find(segment); literal != node.literals.end()) {
    found = visit(*literal->second, path, pick);
  }
  if (found == nullptr && node.variable && !segment.empty()) found = visit(*node.variable, path, pick);
  return found == nullptr && node.wildcard ? pick(*node.wildcard) : found;
}

const Endpoint* Router::match(std::string_view method, std::string_view path) const {
  if (!path.starts_with('/')) return nullptr;
  return visit(root_, path, [&](const Node& node) {
    const Endpoint* fallback = nullptr;
    for (const Endpoint& endpoint : node.endpoints) {
      if (endpoint.method == method) return &endpoint;
      if ((endpoint.method == "*" && fallback == nullptr) || (endpoint.method == "GET" && method == "HEAD")) {
        fallback = &endpoint;
      }
    }
    return fallback;
  });
}

std::string Router::allowed_methods(std::string_view path) const {
  if (!path.starts_with('/')) return "OPTIONS";  // "OPTIONS *" asks about the server.
  std::set<std::string_view> methods;
  visit(root_, path, [&](const Node& node) -> const Endpoint* {
    for (const Endpoint& endpoint : node.endpoints) methods.insert({endpoint.method, "OPTIONS"});
    return nullptr;
  });
  if (methods.contains("GET")) methods.insert("HEAD");
  std::string list;
  for (const std::string_view method : methods) list.append(list.empty() ? "" : ", ").append(method);
  return list;
}

}  // namespace eleventh::detail
