/* The part of arch_aarch64.h that C cannot express. arch_x86_64.S says what each part is for.
 * Indirect jumps go through x17, which a function with a BTI landing pad accepts. */
	.text
	.p2align 2
	.globl	arch_call_on_stack
	.hidden	arch_call_on_stack
	.type	arch_call_on_stack, @function
arch_call_on_stack:
	.cfi_startproc
	stp	x29, x30, [sp, -16]!
	.cfi_adjust_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov	x29, sp
	.cfi_def_cfa_register x29
	mov	sp, x2
	blr	x1
	mov	sp, x29
	ldp	x29, x30, [sp], 16
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
	.cfi_endproc
	.size	arch_call_on_stack, . - arch_call_on_stack

/* The frame has eight vector registers at 0, two words at 128, the result at 144, eight argument
 * registers at 152, the return address at 216, and the arguments on the stack at 224. */
	.macro	move_vectors instruction, frame
	\instruction	q0, q1, [\frame]
	\instruction	q2, q3, [\frame, 32]
	\instruction	q4, q5, [\frame, 64]
	\instruction	q6, q7, [\frame, 96]
	.endm

/* Until there is a result, its place holds x8, the address for a large one. */
	.macro	move_words instruction, frame
	\instruction	x9, x8, [\frame, 136]
	\instruction	x0, x1, [\frame, 152]
	\instruction	x2, x3, [\frame, 168]
	\instruction	x4, x5, [\frame, 184]
	\instruction	x6, x7, [\frame, 200]
	.endm

	.globl	arch_forward
	.hidden	arch_forward
	.type	arch_forward, @function
arch_forward:
	.cfi_startproc
	sub	sp, sp, 336
	.cfi_adjust_cfa_offset 336
	stp	x19, x30, [sp, 320]
	.cfi_offset x19, -16
	.cfi_offset x30, -8
	mov	x17, x0
	mov	x19, x1
	.set	at, 0
	.rept	10
	ldp	q0, q1, [x19, 224 + at]
	stp	q0, q1, [sp, at]
	.set	at, at + 32
	.endr
	move_vectors ldp, x19
	move_words ldp, x19
	blr	x17
	str	x0, [x19, 144]
	stp	q0, q1, [x19]
	ldp	x19, x30, [sp, 320]
	add	sp, sp, 336
	.cfi_adjust_cfa_offset -336
	.cfi_restore x19
	.cfi_restore x30
	ret
	.cfi_endproc
	.size	arch_forward, . - arch_forward

	.macro	arch_thunk binding, trampoline
	adrp	x9, \binding
	add	x9, x9, :lo12:\binding
	b	\trampoline
	.endm

	.macro	arch_trampoline quick, serve
	.cfi_startproc
	sub	sp, sp, 224
	.cfi_adjust_cfa_offset 224
	str	x30, [sp, 216]
	.cfi_offset x30, -8
	move_words stp, sp
	move_vectors stp, sp
	mov	x0, x9
	add	x1, sp, 152
	bl	\quick
	cbnz	x0, 1f
	ldr	x0, [sp, 136]
	mov	x1, sp
	bl	\serve
1:	mov	x17, x0
	move_vectors ldp, sp
	move_words ldp, sp
	ldr	x30, [sp, 216]
	add	sp, sp, 224
	.cfi_adjust_cfa_offset -224
	.cfi_restore x30
	cbz	x17, 2f
	br	x17
2:	mov	x0, x8
	ret
	.cfi_endproc
	.endm
