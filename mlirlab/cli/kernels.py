"""The kernels of `mlirlab lab`, which know `%%mlir` and `%%answer` before any cell has imported them."""

from jupyter_server.services.kernels.kernelmanager import ServerKernelManager

LAZY_MAGICS = [f"--MagicsManager.lazy_magics={name}=mlirlab_widgets" for name in ("mlir", "answer")]


class KernelWithMagics(ServerKernelManager):
    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        command = super().format_kernel_cmd(extra_arguments)
        return [*command, *LAZY_MAGICS] if "ipykernel_launcher" in command else command
