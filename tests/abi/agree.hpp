// Two prototypes agree if they have as many arguments, each of the same size and class of register.
#pragma once

#include <type_traits>

template <class T> constexpr auto size = sizeof(T[1]);

template <class A, class B>
constexpr bool same = size<A> == size<B> && std::is_scalar_v<A> && !std::is_floating_point_v<A>;

template <class R, class... Theirs, class... Ours>
constexpr bool agree(R (*)(Theirs...), int (*)(Ours...)) {
  return same<R, int> && (same<Theirs, Ours> && ...);
}

#define AGREE(function, parameters)                                                                \
  static_assert(                                                                                   \
      agree(static_cast<decltype(&function)>(nullptr), static_cast<int(*) parameters>(nullptr)),   \
      #function);
#define EQUAL(ours, theirs) static_assert(int(ours) == int(theirs), #theirs);
