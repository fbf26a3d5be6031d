"""A network's parameters as views of one vector, and their gradients as views of another."""

from itertools import groupby

from torch import Tensor, nn


class Weights:
    """`found` has some `figures` and then the `gradient`, so that ranks average both at once.

    `parts` has a tensor with its gradient for each of the network's attributes, such as `critic`.
    """

    def __init__(self, network: nn.Module, figures: int) -> None:
        self.vector = nn.utils.parameters_to_vector(network.parameters()).detach()
        self.found = self.vector.new_zeros(figures + len(self.vector))
        self.figures, self.gradient = self.found[:figures], self.found[figures:]
        self.parts: dict[str, Tensor] = {}
        end = 0
        for name, named in groupby(network.named_parameters(), lambda pair: pair[0].partition(".")[0]):
            first = end
            for _, parameter in named:
                own = slice(end, end := end + parameter.numel())
                parameter.data = self.vector[own].view_as(parameter)
                parameter.grad = self.gradient[own].view_as(parameter)
            self.parts[name] = self.vector[first:end]
            self.parts[name].grad = self.gradient[first:end]

    def gradient_of(self, part: str) -> Tensor:
        gradient = self.parts[part].grad
        assert gradient is not None
        return gradient
