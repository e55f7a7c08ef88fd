// A tree of path segments. Matching allocates nothing, and visits each node at most once.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace eleventh {
class Route;

namespace detail {

struct RoutePattern {
  enum class Kind { literal, variable, wildcard };
  struct Segment {
    Kind kind;
    std::string text;  // In normal form, or the variable's name.
  };

  // Throws std::invalid_argument.
  explicit RoutePattern(std::string pattern);
  // The part of a matching path that the variable stands for, still encoded.
  std::optional<std::string_view> extract(std::string_view name, std::string_view path) const;

  std::string text;
  std::vector<Segment> segments;
};

struct Endpoint {
  std::string method;
  RoutePattern pattern;
  const Route* route;
};

// Paths are in normal form. Const members are thread-safe.
class Router {
 public:
  // Throws std::invalid_argument.
  void add(std::string_view method, std::string pattern, const Route* route);
  // Null on a miss.
  const Endpoint* match(std::string_view method, std::string_view path) const;
  // The value of Allow; empty if no method matches the path.
  std::string allowed_methods(std::string_view path) const;

 private:
  struct Node {
    // The length comes first, as it settles most comparisons at once.
    struct ShorterFirst {
      using is_transparent = void;
      bool operator()(std::string_view left, std::string_view right) const {
        return left.size() != right.size() ? left.size() < right.size() : left < right;
      }
    };
    std::map<std::string, std::unique_ptr<Node>, ShorterFirst> literals;
    std::unique_ptr<Node> variable;
    std::unique_ptr<Node> wildcard;
    std::vector<Endpoint> endpoints;
  };

  // Offers `pick` each node that matches, the most specific first, until it returns an endpoint.
  template <class Pick>
  static const Endpoint* visit(const Node& node, std::string_view path, const Pick& pick);

  Node root_;
};

}  // namespace detail
}  // namespace eleventh
