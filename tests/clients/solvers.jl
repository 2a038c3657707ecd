using LinearAlgebra

product(x, y) = [sum(x[i, :] .* y[:, j]) for i in axes(x, 1), j in axes(y, 2)]
n = 70
a = sin.((1:n) .* (2:n+1)' .^ 1.5) + 20I
z = complex.(a, a')
s = a' * a
@assert a * s ≈ product(a, s) && s ≈ product(a', a) && z' * z ≈ product(z', z)
@assert product(a, a \ s) ≈ s && product(inv(a), s) ≈ a \ s
u = Matrix(cholesky(s).U)
@assert product(u', u) ≈ s
values, vectors = LAPACK.syevr!('V', 'A', 'U', copy(s), 0.0, 0.0, 0, 0, -1.0)
@assert product(vectors .* values', vectors') ≈ s
d = svd(a)
@assert product(d.U .* d.S', d.Vt) ≈ a
tall = [a; a[1:30, :] .+ 1]
@assert tall \ tall[:, 1:3] ≈ Matrix(I, n, 3)
q, r = qr(tall)
@assert product(Matrix(q), r) ≈ tall
values, vectors = eigen(a)
@assert product(a, vectors) ≈ vectors .* transpose(values)
@assert product(s - 400I, bunchkaufman(Symmetric(s - 400I)) \ a) ≈ a
@assert eigvals(Symmetric(s), 2:4) ≈ sort(d.S .^ 2)[2:4]
