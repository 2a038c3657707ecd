randn("seed", 1);
product = @(x, y) squeeze(sum(x .* permute(y, [3 1 2]), 2));
a = randn(130, 70);
b = randn(70, 90);
z = complex(a, flipud(a));
assert(a * b, product(a, b), 1e-12);
assert(a' * a, product(a', a), 1e-12);
assert(z' * z, product(z', z), 1e-12);
assert(single(a) * single(b), single(product(a, b)), 1e-4);
