#map = affine_map<(i)[n] -> (i + n)>
!thing = !toy.thing<"a>b", [1, 2]>
#here = loc("elsewhere.py":3:4)
func.func @"a \"quoted\" </script> name"(%x: !thing loc(#here)) -> i32 attributes {toy.flag, text = "\\ \n<&>"} {
  %a, %b = "toy.split"(%x) <{kind = #toy.kind<odd>}> ({
  ^inner(%y: i32):
    "toy.end"(%y) {map = #map, numbers = dense<[[1.5, -2.0]]> : tensor<1x2xf32>} : (i32) -> ()
  }) {list = [1 : i8, unit, @f::@g, array<i64: 1, -2>, {a = 0x7FC00000 : f32}]} : (!thing) -> (i32, i1) loc(#here)
  cf.cond_br %b, ^done(%a : i32), ^other
^other:
  %c = "toy.make"() : () -> i32  // a comment
  cf.br ^done(%c : i32)
^done(%r: i32):
  return %r : i32
}
