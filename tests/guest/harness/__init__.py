"""The host's side of the test guest: kernels, boot image, QEMU and the verdict."""
