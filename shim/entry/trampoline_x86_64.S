/* Every thunk jumps here with its binding in r11. The argument registers are saved as a `frame`
 * (call.h). If the shim returns a function, they are restored and the call goes on to it as if we had
 * not been there; otherwise the shim has served the call. */
	.text
	.globl	shim_trampoline
	.hidden	shim_trampoline
	.type	shim_trampoline, @function
	.p2align 6
shim_trampoline:
	.cfi_startproc
	.irp	register, r9, r8, rcx, rdx, rsi, rdi, rax, r11, r11
	push	%\register
	.cfi_adjust_cfa_offset 8
	.endr
	mov	%r11, %rdi
	lea	24(%rsp), %rsi
	call	fast_path_take	/* leaves the vector registers alone */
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
	call	entry_serve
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
	.size	shim_trampoline, . - shim_trampoline

	.section .note.GNU-stack, "", @progbits
