package rules

import (
	"fmt"

	"sparkledger"
)

// A packing is how executors of one shape fill a node.
type packing struct {
	node      sparkledger.NodeType
	shape     sparkledger.Container
	executors int
}

func pack(node sparkledger.NodeType, shape sparkledger.Container) packing {
	return packing{node, shape, int(min(ratio(float64(node.Cores), shape.Cores), ratio(node.MiB, shape.GrantedMiB)))}
}

func (p packing) spareCores() float64 {
	return float64(p.node.Cores) - float64(p.executors)*p.shape.Cores
}

func (p packing) spareMiB() int64 { return p.node.MiB - int64(p.executors)*p.shape.GrantedMiB }

// stranded is the larger of the node's unused shares of cores and of memory.
func (p packing) stranded() float64 {
	return max(ratio(p.spareCores(), float64(p.node.Cores)), ratio(p.spareMiB(), p.node.MiB))
}

func (p packing) String() string {
	if p.stranded() == 0 {
		return fmt.Sprintf("%s fill %s exactly %s.", shapeText(p.shape), nodeText(p.node), count(p.executors, "time"))
	}
	return fmt.Sprintf("%s fit %s %s, and leave %s unused.", shapeText(p.shape), nodeText(p.node), count(p.executors, "time"),
		shapeText(sparkledger.Container{Cores: p.spareCores(), GrantedMiB: p.spareMiB()}))
}

func shapeText(c sparkledger.Container) string {
	if c.Cores == 1 {
		return "1 core and " + mibText(c.GrantedMiB)
	}
	return fmt.Sprintf("%g cores and %s", c.Cores, mibText(c.GrantedMiB))
}

func nodeText(node sparkledger.NodeType) string {
	text := "a node of " + shapeText(sparkledger.Container{Cores: float64(node.Cores), GrantedMiB: node.MiB})
	if node.Name != "" {
		text += " (" + node.Name + ")"
	}
	return text
}
