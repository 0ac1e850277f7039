// Whether a runtime's own declaration is ours, once its names for types are replaced by ours.
#pragma once

#include <type_traits>

namespace runoff {

// Specialised for each type that we declare under a name of our own.
template <class Real>
struct Ours {
  using Type = std::conditional_t<std::is_enum_v<Real> && sizeof(Real) == sizeof(int), int, Real>;
};

template <class Real>
using OursFor = typename Ours<Real>::Type;

template <>
struct Ours<void> {
  using Type = void;
};
template <class Real>
struct Ours<const Real> {
  using Type = const OursFor<Real>;
};
template <class Real>
struct Ours<Real*> {
  using Type = OursFor<Real>*;
};
template <class Result, class... Arguments, bool quiet>
struct Ours<Result(Arguments...) noexcept(quiet)> {
  using Type = OursFor<Result>(OursFor<Arguments>...);
};
template <class Result, class... Arguments>
struct Ours<Result(Arguments..., ...)> {
  using Type = OursFor<Result>(OursFor<Arguments>..., ...);
};

template <class Real, class Declared>
inline constexpr bool same_type = std::is_same_v<OursFor<Real>, Declared>;

}  // namespace runoff
