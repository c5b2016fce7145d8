; Tokens move from one heap to another, one at a time. None is lost.
(set-logic HORN)
(declare-fun heaps (Int Int Int) Bool)
(assert (forall ((n Int)) (=> (>= n 0) (heaps n 0 n))))
(assert (forall ((a Int) (b Int) (n Int)) (=> (and (heaps a b n) (> a 0)) (heaps (- a 1) (+ b 1) n))))
(assert (forall ((a Int) (b Int) (n Int)) (=> (and (heaps a b n) (<= a 0) (not (= b n))) false)))
(check-sat)
