/* The part of arch_x86_64.h that C cannot express. */
	.text
	.globl	arch_call_on_stack
	.hidden	arch_call_on_stack
	.type	arch_call_on_stack, @function
arch_call_on_stack:
	.cfi_startproc
	push	%rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov	%rdx, %rsp
	call	*%rsi
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
	.size	arch_call_on_stack, . - arch_call_on_stack

/* The frame is that of shim/decode/call.h: eight vector registers, two words, the result, six
 * argument registers, the return address, and the arguments on the stack. */
	.globl	arch_forward
	.hidden	arch_forward
	.type	arch_forward, @function
arch_forward:
	.cfi_startproc
	push	%rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
	mov	%rdi, %r11
	mov	%rsi, %rbx
	sub	$320, %rsp
	.cfi_adjust_cfa_offset 320
	.set	at, 0
	.rept	20
	movups	208+at(%rbx), %xmm0
	movaps	%xmm0, at(%rsp)
	.set	at, at+16
	.endr
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7
	movaps	16*\n(%rbx), %xmm\n
	.endr
	.set	at, 144
	.irp	register, rax, rdi, rsi, rdx, rcx, r8, r9
	mov	at(%rbx), %\register
	.set	at, at+8
	.endr
	call	*%r11
	mov	%rax, 144(%rbx)
	movaps	%xmm0, (%rbx)
	movaps	%xmm1, 16(%rbx)
	add	$320, %rsp
	.cfi_adjust_cfa_offset -320
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
	.size	arch_forward, . - arch_forward

/* Passes a binding to the trampoline, in at most 16 bytes. */
	.macro	arch_thunk binding, trampoline
	lea	\binding(%rip), %r11
	jmp	\trampoline
	.endm

/* Saves the argument registers as a frame, and calls `quick`, which leaves the vector registers
 * alone, and then `serve`. If either returns a function, the registers are restored and the call goes
 * on to it as if we had not been there. Otherwise the call has been served. */
	.macro	arch_trampoline quick, serve
	.cfi_startproc
	.irp	register, r9, r8, rcx, rdx, rsi, rdi, rax, r11, r11
	push	%\register
	.cfi_adjust_cfa_offset 8
	.endr
	mov	%r11, %rdi
	lea	24(%rsp), %rsi
	call	\quick
	test	%rax, %rax
	jz	2f
1:	.cfi_remember_state
	mov	%rax, %r11
	add	$16, %rsp
	.cfi_adjust_cfa_offset -16
	.irp	register, rax, rdi, rsi, rdx, rcx, r8, r9
	pop	%\register
	.cfi_adjust_cfa_offset -8
	.endr
	jmp	*%r11

2:	.cfi_restore_state
	mov	(%rsp), %rdi
	sub	$128, %rsp
	.cfi_adjust_cfa_offset 128
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7
	movaps	%xmm\n, 16*\n(%rsp)
	.endr
	mov	%rsp, %rsi
	call	\serve
	.irp	n, 0, 1, 2, 3, 4, 5, 6, 7
	movaps	16*\n(%rsp), %xmm\n
	.endr
	add	$128, %rsp
	.cfi_adjust_cfa_offset -128
	test	%rax, %rax
	jnz	1b
	mov	16(%rsp), %rax
	add	$72, %rsp
	.cfi_adjust_cfa_offset -72
	ret
	.cfi_endproc
	.endm
