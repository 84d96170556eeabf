-- | Work that is put off and never done.
module Leaks.Thunks (lazyCounter, lazyBalance, lazyValues, oldRecords) where

import Control.Concurrent.STM
import Control.Monad
import Data.IORef
import Data.List (foldl')
import qualified Data.Map.Lazy as Lazy
import qualified Data.Map.Strict as Strict
import Leaks.Plant

data Metrics = Metrics !Int !(IORef Int)

lazyCounter :: Plant
lazyCounter twin = do
  count <- opaque 100000
  counter <- newIORef 0
  let modify = if twin == Leaky then modifyIORef else modifyIORef'
  forM_ [1 .. count] (\i -> modify counter (+ i))
  hold (Metrics count counter)

data Account = Account !Int !(TVar Integer)

lazyBalance :: Plant
lazyBalance twin = do
  count <- opaque 100000
  balance <- newTVarIO 0
  let modify = if twin == Leaky then modifyTVar else modifyTVar'
  forM_ [1 .. count] (\i -> atomically (modify balance (+ toInteger i)))
  hold (Account count balance)

data Tally = Tally !Int !(Lazy.Map Int Int)

-- | 2,000 chains of 50 thunks: none is large, but together they are.
lazyValues :: Plant
lazyValues twin = do
  count <- opaque 100000
  let insertWith = if twin == Leaky then Lazy.insertWith else Strict.insertWith
  hold (Tally count (foldl' (\m i -> insertWith (+) (i `mod` 2000) i m) Lazy.empty [1 .. count]))

data World = World {tick :: Int, scenery :: ![Int]}

data Game = Game !Int !(IORef World)

-- | Each world is evaluated, but its tick is a thunk that mentions the world before.
oldRecords :: Plant
oldRecords twin = do
  count <- opaque 3000
  world <- newIORef (World 0 [])
  forM_ [1 .. count] $ \i -> do
    let fresh = [i .. i + 40]
    old <- sum fresh `seq` readIORef world
    let next = nextTick old
    when (twin == Mended) (next `seq` pure ())
    writeIORef world $! World next fresh
  hold (Game count world)

nextTick :: World -> Int
nextTick world = tick world + length (scenery world)
{-# NOINLINE nextTick #-}
